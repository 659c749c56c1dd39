"""Types that cards are known to run or refuse, through the C interface and with no profile unless a test gives one."""

import contextlib

import pytest
from accepted import expanded
from harness import library
from harness.arrays import zeros
from harness.call import Call
from harness.library import INVALID, Failure

EVERY = expanded("EVERY")


def floating(type):
    return type if type in expanded("FLOATS_AND_DOUBLE COMPLEX") else "FLOAT"


CALLS = {
    "Adds": lambda t: (zeros((2,), t), zeros((), t), zeros((), "BOOL"), zeros((2,), t)),
    "Expm1": lambda t: (zeros((2,), t), zeros((2,), floating(t))),
    "Index": lambda t: (zeros((4, 3), t), [zeros((2,), "INT64")], zeros((2, 3), t)),
    "InplaceNormal": lambda t: (zeros((2,), t), 0.0, 1.0, 1, 0),
    "MaxDim": lambda t: (zeros((2, 3), t), 1, False, zeros((2,), t), zeros((2,), "INT64")),
    "Mish": lambda t: (zeros((2,), t), zeros((2,), t)),
    "MishBackward": lambda t: (zeros((2,), t), zeros((2,), t), zeros((2,), t)),
    "RepeatInterleaveIntWithDim": lambda t: (zeros((2,), t), 2, 0, 4, zeros((4,), t)),
}


def refusal(operator, type):
    """None if it runs."""
    with Call(operator, CALLS[operator](type)) as call:
        try:
            call.plan().launch()
            library.synchronize()
        except Failure as failure:
            return failure
    return None


@contextlib.contextmanager
def card(**variables):
    with library.settings(**{"FOOTHILL_PROFILE": ""} | variables):
        yield


@pytest.mark.parametrize(
    ("operator", "printed", "report"),
    [
        ("Adds", "USUAL", "Ascend/pytorch#158"),
        ("Expm1", "BOOL INT64 FLOATS", "sgl-project/sglang#29011"),
        ("InplaceNormal", "REAL", "flagos-ai/FlagGems#3267"),
        ("RepeatInterleaveIntWithDim", "BOOL INTEGERS FLOATS", "huggingface/diffusers#10428"),
    ],
)
def test_a_list_that_a_card_printed_is_exact(operator, printed, report):
    with card():
        refusals = {type: refusal(operator, type) for type in EVERY}
    assert {type for type in EVERY if refusals[type] is None} == expanded(printed)
    for type in EVERY - expanded(printed):
        assert refusals[type].code == INVALID
        found, _, accepted = refusals[type].message.partition("must be one of")
        assert f"is {type}" in found and "Atlas A2" in found
        assert all(name in accepted for name in expanded(printed)) and report in accepted


def test_a_type_that_a_card_refused():
    with card():
        assert refusal("Index", "FLOAT") is None
        assert "huggingface/diffusers#12979" in refusal("Index", "COMPLEX64").message


def test_beside_a_documented_list(capfd):
    with card(FOOTHILL_CHECK="1"):
        assert [refusal("MaxDim", type) for type in ("BOOL", "INT64", "FLOAT16", "BFLOAT16", "FLOAT")] == [None] * 5
        assert "not-portable" not in capfd.readouterr().err
        for type in ("DOUBLE", "INT8"):
            assert refusal("MaxDim", type) is None
            assert f"[not-portable] aclnnMaxDimGetWorkspaceSize: self is {type}" in capfd.readouterr().err
        assert "the plug-in's documents" in refusal("MaxDim", "INT16").message


def test_a_wide_result_or_second_input_is_judged_too(capfd):
    floats, doubles = zeros((2,), "FLOAT"), zeros((2,), "DOUBLE")
    with card(FOOTHILL_CHECK="1"):
        for arguments, note in [
            ((floats, floats, doubles), "out is DOUBLE"),
            ((floats, doubles, floats), "other is DOUBLE"),
        ]:
            with Call("Atan2", arguments) as call:
                call.plan().launch()
                library.synchronize()
            assert note in capfd.readouterr().err


def test_a_gradient_has_the_types_of_its_operator(capfd):
    with card(FOOTHILL_CHECK="1"):
        assert refusal("MishBackward", "BFLOAT16") is None
        assert "not-portable" not in capfd.readouterr().err
        assert refusal("MishBackward", "DOUBLE") is None
        assert "not-portable" in capfd.readouterr().err


def profile_at(path, chip, *lines):
    path.write_text(
        "\n".join(["foothill-profile: 1", f"chip: {chip}", "operator,type,outcome,code,values,message", *lines])
    )
    return str(path)


def test_a_profile_changes_the_answer_to_a_call_that_was_planned_before(tmp_path):
    lines = "aclnnExpm1,DOUBLE,ran,0,agree,", 'aclnnExpm1,FLOAT,refused,561103,unchecked,"no {0} %s kernel"'
    with card():
        assert refusal("Expm1", "FLOAT") is None
    with card(FOOTHILL_PROFILE=profile_at(tmp_path / "card.csv", "Ascend910B3", *lines)):
        assert refusal("Expm1", "DOUBLE") is None
        failure = refusal("Expm1", "FLOAT")
        assert failure.code == 561103 and "no {0} %s kernel" in failure.message
    with card():
        assert refusal("Expm1", "DOUBLE").code == INVALID


def test_where_a_profile_is_silent_its_chip_decides(tmp_path):
    with card(FOOTHILL_PROFILE=profile_at(tmp_path / "old.csv", "Ascend910A"), FOOTHILL_SOC="Ascend910B3"):
        assert "Ascend910A" in refusal("Mish", "BFLOAT16").message
    with card(FOOTHILL_PROFILE=profile_at(tmp_path / "new.csv", "Ascend910B3"), FOOTHILL_SOC="Ascend910A"):
        assert refusal("Mish", "BFLOAT16") is None


def test_a_damaged_profile_stops_the_start(tmp_path):
    path = profile_at(tmp_path / "card.csv", "Ascend910B3", "aclnnMish,FLOAT,ran,zero,agree,")
    library.stop()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Failure, match='card.csv:4: code is "zero"'):
        patch.setenv("FOOTHILL_PROFILE", path)
        library.start()
    library.start()
