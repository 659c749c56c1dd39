"""pytest's --foothill and --foothill-check. Without them it does nothing."""

import os
import sys
from typing import Any, Generator, Iterator, List

import pytest

from foothill import become_command
from foothill.findings import ErrorLog

RESTARTED = "FOOTHILL_PYTEST_RESTARTED"


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("foothill")
    group.addoption("--foothill", action="store_true", help="run the tests on Foothill, in place of an Ascend card")
    group.addoption(
        "--foothill-check", action="store_true", help="the same, and fail each test that has a stream or memory bug"
    )


def own_command_line() -> List[str]:
    if hasattr(sys, "orig_argv"):
        return [sys.executable, *sys.orig_argv[1:]]
    program = ["-m", "pytest"] if sys.argv[0].endswith("__main__.py") else sys.argv[:1]
    return [sys.executable, *program, *sys.argv[1:]]


# This comes before any conftest.py can import torch, and before pytest captures the output.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: "pytest.Config") -> Iterator[None]:
    options = early_config.known_args_namespace
    if (options.foothill or options.foothill_check) and RESTARTED not in os.environ:
        # The loader reads its path only when a process starts.
        os.environ[RESTARTED] = "1"
        sys.stdout.flush()
        become_command(["run", "--", *own_command_line()])
    if options.foothill_check:
        early_config.pluginmanager.register(Checker(early_config))
    yield


class Checker:
    def __init__(self, config: "pytest.Config") -> None:
        os.environ["FOOTHILL_CHECK"] = "1"
        # PyTorch's plug-in then makes each call at once, and so within the test behind it.
        os.environ.setdefault("TASK_QUEUE_ENABLE", "0")
        self.log = ErrorLog()
        self.outside_tests: List[str] = []
        config.add_cleanup(self.log.close)

    def pytest_runtest_logstart(self) -> None:
        self.outside_tests += self.log.take()

    # As the outermost wrapper this has the last word, after skip, xfail and unittest's expectedFailure have had theirs.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        errors = "".join(self.log.take())
        report = (yield).get_result()
        if not errors:
            return
        if report.failed:
            report.sections.append(("Foothill's findings", errors))
        else:
            report.outcome, report.longrepr = "failed", errors
        vars(report).pop("wasxfail", None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: "pytest.Session") -> None:
        self.outside_tests += self.log.take()
        # A worker of pytest-xdist hands this to the process that reports.
        getattr(session.config, "workeroutput", {})["foothill"] = self.outside_tests
        if self.outside_tests and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.outside_tests += getattr(node, "workeroutput", {}).get("foothill", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.outside_tests:
            terminalreporter.section("Foothill found errors outside the tests", red=True)
            terminalreporter.write("".join(self.outside_tests))
