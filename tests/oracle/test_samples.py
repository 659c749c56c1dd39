"""Each operator on its samples."""

import functools
import re

import families  # noqa: F401
import pytest
from harness import library
from harness.call import Call, check
from harness.memory import dense, strided
from harness.samples import SAMPLERS, how_many, listed_types, sample, types_in
from harness.schema import SCHEMA

TESTED_IN_CPP = {"ApplyAdamWV2", "ForeachNonFiniteCheckAndUnscale", "ForeachNorm"}
each_operator = pytest.mark.parametrize("operator", sorted(SAMPLERS))


def test_every_operator_has_samples_unless_the_table_in_cpp_has_it():
    here = {name for name, entry in SCHEMA.items() if entry["composite"] or entry["guessed"]}
    tested_with_ranks = {name for name, entry in SCHEMA.items() if entry["communicates"]}  # in tests/collective
    assert here - TESTED_IN_CPP - tested_with_ranks == set(SAMPLERS)


def test_the_schema_has_every_exported_operator():
    names = re.findall(rb"(?<=\0)(acl\w+)GetWorkspaceSize\0", library.OPAPI.read_bytes())
    assert {name.decode() for name in names} == {entry["function"] for entry in SCHEMA.values() if not entry["legacy"]}


def check_in_any_place(operator, arguments, draw):
    """Dense, strided, and with an output on or across an input. Returns the dense results."""
    results = check(operator, arguments)
    scattered = functools.partial(strided, random=draw)
    check(operator, arguments, scattered)
    for overlap in (Call.put_output_on_input, Call.put_output_across_input):
        with Call(operator, arguments, draw.choice([dense, scattered])) as call:
            if overlap(call, draw):
                call.plan().launch().verify()
    return results


@each_operator
def test_results_on_every_type(operator):
    missing = listed_types(operator)
    for number in range(2000):
        enough = number >= how_many(operator, 45)
        if enough and not missing:
            break
        with sample(operator, number) as (draw, arguments):
            if not enough or missing & types_in(arguments):
                check_in_any_place(operator, arguments, draw)
                missing -= types_in(arguments)
    assert not missing


def with_settings(**variables):
    """For a whole class, since each restart reads the profile again."""

    @pytest.fixture(scope="class", autouse=True)
    def restarted(self):
        with library.settings(**variables):
            yield

    return restarted


class TestOnThreeThreads:
    settings = with_settings(FOOTHILL_THREADS="3")

    @each_operator
    def test_large_results_have_the_same_bits_as_on_one(self, operator):
        for number in range(how_many(operator, 2)):
            with sample(operator, number, large=True) as (draw, arguments):
                shared = check_in_any_place(operator, arguments, draw)
                with library.settings(FOOTHILL_THREADS="1"), Call(operator, arguments) as call:
                    alone = call.plan().launch().results()
                assert [name for name in shared if shared[name].tobytes() != alone[name].tobytes()] == []


class TestInCheckMode:
    settings = with_settings(FOOTHILL_CHECK="1")

    @each_operator
    def test_nothing_is_found_in_a_correct_call(self, operator, capfd):
        checked = 0
        for number in range(0, 2000, 2):
            with sample(operator, number) as (draw, arguments):
                if draw.portable:
                    check(operator, arguments)
                    assert library.findings_in(capfd.readouterr().err) == []
                    checked += 1
            if checked == how_many(operator, 6):
                return
        pytest.fail("too few samples are portable")
