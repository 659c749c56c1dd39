"""What attention promises about caches and lengths, beyond its results."""

import ctypes

import numpy as np
import pytest
import torch
from families.attention import DEFAULTS
from harness import library
from harness.arrays import array, within, zeros
from harness.call import Call, check


def paged(values, table, lengths, heads=1):
    """One query for each sequence, whose scores are all 0. `values` has a number for each row of each block."""
    values, table = np.asarray(values, float), np.asarray(table)
    rows = [
        values[blocks[: -(-n // values.shape[1])] % len(values)].reshape(-1)[:n]
        for blocks, n in zip(table, lengths, strict=True)
    ]
    means = np.array([each.mean() if each.size else 0 for each in rows])
    shape = len(lengths), heads, 64
    cache = array(np.broadcast_to(values[..., None], (*values.shape, 64)), "FLOAT16")
    return "FusedInferAttentionScoreV3", DEFAULTS | dict(
        query=zeros(shape, "FLOAT16"),
        key=[cache],
        value=[cache],
        blockTable=array(table, "INT32"),
        blockSize=values.shape[1],
        actualSeqLengths=list(range(1, len(lengths) + 1)),
        actualSeqLengthsKv=lengths,
        numHeads=heads,
        numKeyValueHeads=1,
        inputLayout="TND",
        attentionOut=within(1e-3, np.broadcast_to(means[:, None, None], shape), "FLOAT16"),
    )


BLOCKS = np.arange(48).reshape(3, 16) / 8


def test_calls_that_share_a_plan_each_have_their_own_lengths():
    for lengths in ([1, 0], [17, 32], [0, 5], [32, 16]):
        check(*paged(BLOCKS, [[2, 0], [1, 2]], lengths))


@pytest.mark.parametrize("length", [-1, 33])
def test_lengths_are_checked_although_the_plan_is_known(length):
    operator, arguments = paged(BLOCKS, [[2, 0], [1, 2]], [17, 32])
    check(operator, arguments)
    with pytest.raises(library.Failure, match="actualSeqLengthsKv"):
        check(operator, arguments | dict(actualSeqLengthsKv=[17, length]))


def test_a_repeatable_executor_keeps_its_lengths_while_others_share_its_plan():
    with Call(*paged(BLOCKS, [[2, 0], [1, 2]], [17, 3])) as call:
        call.plan(repeatable=True)
        check(*paged(BLOCKS, [[2, 0], [1, 2]], [1, 32]))
        call.launch().verify()


@pytest.mark.parametrize("number", [-1, 3, 2**31 - 1])
def test_a_bad_block_number_is_a_fault_if_the_block_has_a_key(number):
    check(*paged(BLOCKS, [[2, number]], [16]))
    with pytest.raises(library.Failure, match=f"index {number}, .* size 3") as failure:
        check(*paged(BLOCKS, [[2, number]], [17]))
    assert failure.value.code == library.BAD_INDEX


def test_a_sequence_may_have_more_keys_than_one_task_takes():
    table = torch.arange(2 * 1100).reshape(2, -1) // 700 % 3
    check(*paged(np.arange(3 * 128).reshape(3, 128) / 128, table, [140_000, 70]))


def test_a_softmax_lse_that_is_not_asked_for_may_be_of_the_querys_type():
    operator, arguments = paged(BLOCKS, [[0]], [3])
    check(operator, arguments | dict(softmaxLse=zeros((1,), "FLOAT16")))
    with pytest.raises(library.Failure, match="softmaxLse is FLOAT16"):
        check(operator, arguments | dict(softmaxLse=zeros((1, 1, 1), "FLOAT16"), softmaxLseFlag=True))


def test_check_mode_lets_a_cache_have_blocks_that_were_never_written(findings):
    operator, arguments = paged(BLOCKS, [[0, 2]], [9])
    address = ctypes.c_void_p()
    library.malloc(ctypes.byref(address), arguments["key"][0].values.nbytes, 0)
    with Call(operator, arguments) as call:
        written = np.ascontiguousarray(arguments["key"][0].values[0, :9])
        library.memcpy(address, written.nbytes, written.ctypes.data, written.nbytes, library.HOST_TO_DEVICE)
        call.plan(repeatable=True)
        for position, name in [(1, "key[0]"), (2, "value[0]")]:
            library.set_tensor_address(call.executor, position, call.tensors[name], address)
        call.launch().verify()
    library.free(address)
    assert findings() == []


def largest_workspace(operator, arguments):
    with Call(operator, arguments) as call:
        return call.plan(repeatable=True, for_any_lengths=True).workspace_size


def workspace(operator, arguments):
    with Call(operator, arguments) as call:
        return call.plan(repeatable=True).workspace_size


def test_the_largest_workspace_of_inference_serves_other_lengths_and_masks():
    values, table = np.zeros((3, 128)), np.zeros((2, 1100), int)
    largest = largest_workspace(*paged(values, table, [1, 1], heads=64))
    operator, arguments = paged(values, table, [140_000, 70], heads=64)
    assert workspace(operator, arguments | dict(sparseMode=3, attenMask=zeros((2048, 2048), "INT8"))) <= largest


@pytest.mark.parametrize("tokens", [40, 3000])
def test_the_largest_workspace_of_a_gradient_serves_other_lengths(tokens):
    def gradient(totals):
        q, k, statistic = (
            zeros((tokens, *sizes), type) for *sizes, type in [(8, 32, "FLOAT16"), (2, 32, "FLOAT16"), (8, 8, "FLOAT")]
        )
        arguments = dict(query=q, keyIn=k, value=k, dy=q, attentionIn=q, softmaxMax=statistic, softmaxSum=statistic)
        arguments |= dict(
            dqOut=q, dkOut=k, dvOut=k, dropMask=zeros((tokens**2,), "UINT8"), keepProb=0.5, scaleValue=1.0
        )
        arguments |= dict(
            preTokens=0, nextTokens=0, headNum=8, inputLayout="TND", innerPrecise=0, sparseMode=0, pseType=1
        )
        return "FlashAttentionUnpaddingScoreGradV5", arguments | dict(
            softmaxLayout="", actualSeqQLen=totals, actualSeqKvLen=totals
        )

    largest = largest_workspace(*gradient([1, 2, 3]))
    for totals in ([0, 0, tokens], [tokens // 3, tokens // 2, tokens]):
        assert workspace(*gradient(totals)) <= largest
