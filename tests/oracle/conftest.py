"""Tests of the operators against PyTorch and NumPy.

    FOOTHILL_BUILD=build/develop /usr/bin/python3 -m pytest tests/oracle

SEED=n draws other samples, and EFFORT=x draws x times as many. A new operator needs a function in `families`,
and a line in `accepted/`.
"""

import os

# The oracles keep to one thread. They read these as they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np  # noqa: E402
import pytest  # noqa: E402
from harness import library  # noqa: E402
from harness.schema import SCHEMA, parameters_of  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def runtime(tmp_path_factory):
    """With the profile of a card that runs all that Foothill computes, so that no type goes untested."""
    profile = tmp_path_factory.mktemp("card") / "profile.csv"
    lines = ["foothill-profile: 1", "chip: imaginary", "operator,type,outcome,code,values,message"]
    for name, entry in SCHEMA.items():
        types = parameters_of(name)[entry["subject"]]["types"]
        types = [type for type in types if type != "INT4"]  # which a profile has no line for
        lines += [f"{entry['function']},{type},ran,0,unchecked" for type in types if not entry["legacy"]]
    profile.write_text("\n".join(lines))
    os.environ["FOOTHILL_PROFILE"] = str(profile)
    library.start()
    with np.errstate(all="ignore"):
        yield
    library.stop()


@pytest.fixture
def findings(capfd):
    """Turns check mode on. Gives a function that returns the findings since it was last called."""
    with library.settings(FOOTHILL_CHECK="1"):
        yield lambda: library.findings_in(capfd.readouterr().err)
