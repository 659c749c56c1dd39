"""A user's suite with a call that is not portable, which portability.sh runs under the pytest plug-in."""

import os
import subprocess
import sys

import operators
import pytest


def test_known():
    operators.muls()


@pytest.mark.parametrize("stride", [1, 2, 3, 1], ids=["before", "strided", "strided_again", "after"])
def test_list(stride):
    operators.foreach_add(stride)


def test_another_chip_in_a_child_that_is_killed():
    program = "import operators, os; operators.add(); os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "FOOTHILL_SOC": "Ascend910A"})
