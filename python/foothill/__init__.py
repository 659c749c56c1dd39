"""Foothill's libraries, headers and commands. Importing this changes nothing."""

import os
import signal
import sys
from pathlib import Path
from typing import List, NoReturn

COMMAND = str(Path(__file__).parent / "prefix" / "bin" / "foothill")


def become_command(arguments: List[str]) -> NoReturn:
    """Replaces this process with the `foothill` command."""
    # Python ignores these, and what it starts would too.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, [COMMAND, *arguments])


def main() -> NoReturn:
    arguments = sys.argv[1:]
    if arguments[:1] in (["doctor"], ["install"]):
        arguments[1:1] = ["--python", sys.executable]
    become_command(arguments)
