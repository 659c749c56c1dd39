"""Tests with a planted bug that pytest would let pass for another reason. wheel.sh runs them under the plug-in."""

import unittest

import pytest
from test_streams import fill_on_two_streams


@pytest.fixture
def bug_in_set_up():
    fill_on_two_streams(False)


@pytest.fixture
def bug_in_tear_down():
    yield
    fill_on_two_streams(False)


@pytest.mark.xfail
def test_bug_beside_an_expected_failure():
    fill_on_two_streams(False)
    raise AssertionError


@pytest.mark.parametrize("leave", [pytest.skip, pytest.xfail])
def test_bug_before_leaving(leave):
    fill_on_two_streams(False)
    leave("for another reason")


class Cases(unittest.TestCase):
    @unittest.expectedFailure
    def test_bug_under_unittest(self):
        fill_on_two_streams(False)
        raise AssertionError


@pytest.mark.xfail
def test_set_up(bug_in_set_up):
    raise AssertionError


@pytest.mark.xfail
def test_tear_down(bug_in_tear_down):
    raise AssertionError


@pytest.mark.xfail
def test_expected_failure_alone():
    raise AssertionError
