"""Every operator's signature, from the build folder that FOOTHILL_BUILD names."""

import json
import os
from pathlib import Path

if "FOOTHILL_BUILD" not in os.environ:
    raise RuntimeError("FOOTHILL_BUILD must name a build folder, such as build/develop")
BUILD = Path(os.environ["FOOTHILL_BUILD"]).resolve()
SCHEMA = json.loads((BUILD / "tests/schema.json").read_text())


def parameters_of(operator):
    return {parameter["name"]: parameter for parameter in SCHEMA[operator]["parameters"]}


def is_legacy(operator):
    """The schema has the legacy operator GIoU as LegacyGIoU. It leaves out those that are adapters."""
    return operator.startswith("Legacy")


def is_pointer(parameter):
    return parameter["c_type"].endswith("*")


def has_data_type(parameter):
    return parameter["c_type"].startswith(("aclTensor", "aclScalar", "aclDataType"))


def named(operator, arguments):
    """From all the arguments in their order, or some by name. The others are then null."""
    names = parameters_of(operator)
    if not isinstance(arguments, dict):
        return dict(zip(names, arguments, strict=True))
    assert arguments.keys() <= names.keys()
    return {name: arguments.get(name) for name in names}
