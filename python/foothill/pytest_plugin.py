"""pytest's --foothill, --foothill-check and their kin. Without them it does nothing."""

import os
import sys
from typing import Any, Generator, Iterator, List

import pytest

from foothill import become_command
from foothill.findings import CheckLog

RESTARTED = "FOOTHILL_PYTEST_RESTARTED"


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("foothill")
    group.addoption("--foothill", action="store_true", help="run the tests on Foothill, in place of an Ascend card")
    group.addoption(
        "--foothill-check",
        action="store_true",
        help="the same, and fail each test that has a stream or memory bug, and say how much a card is known to run",
    )
    group.addoption(
        "--foothill-require-proven",
        action="store_true",
        help="as --foothill-check, and also fail each test with an operator call that is not known to run on the chip",
    )
    group.addoption(
        "--foothill-json", metavar="FILE", help="as --foothill-check, and write the whole portability report to FILE"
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
    checks = options.foothill_check or options.foothill_require_proven or options.foothill_json
    if (options.foothill or checks) and RESTARTED not in os.environ:
        # The loader reads its path only when a process starts.
        os.environ[RESTARTED] = "1"
        sys.stdout.flush()
        become_command(["run", "--", *own_command_line()])
    if checks:
        early_config.pluginmanager.register(Checker(early_config))
    yield


class Checker:
    def __init__(self, config: "pytest.Config") -> None:
        os.environ["FOOTHILL_CHECK"] = "1"
        if config.known_args_namespace.foothill_require_proven:
            os.environ["FOOTHILL_CHECK_REQUIRE_PROVEN"] = "1"
        # PyTorch's plug-in then makes each call at once, and so within the test behind it.
        os.environ.setdefault("TASK_QUEUE_ENABLE", "0")
        self.log = CheckLog()
        self.outside_tests: List[str] = []
        self.portability = ""
        config.add_cleanup(self.log.close)

    def report_portability(self, config: "pytest.Config") -> None:
        if hasattr(config, "workerinput"):
            return
        try:
            self.portability = self.log.portability(config.option.foothill_json, config.invocation_params.dir)
        except OSError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)

    def pytest_sessionstart(self, session: "pytest.Session") -> None:
        # A file that cannot be written comes out before the tests have run.
        if session.config.option.foothill_json:
            self.report_portability(session.config)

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
        self.report_portability(session.config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.outside_tests += getattr(node, "workeroutput", {}).get("foothill", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.outside_tests:
            terminalreporter.section("Foothill found errors outside the tests", red=True)
            terminalreporter.write("".join(self.outside_tests))
        if self.portability:
            terminalreporter.section("Foothill's portability report")
            terminalreporter.write(self.portability)
