"""What vLLM does with its caches, and faults that only a task can find."""

import numpy as np
import pytest
from harness import library
from harness.arrays import array, exactly, tiled, zeros
from harness.call import Call, check
from harness.memory import View

BLOCKS, SIZE, HEADS, DEPTH = 64, 4, 2, 8
CACHE = (BLOCKS, SIZE, HEADS, DEPTH)


def scatter_arguments(slots, written):
    """Key and value blocks take turns in one buffer. `written` has the place of each token that must arrive."""
    arguments = dict(slotMapping=array(slots, "INT32"), cacheMode="Norm")
    block = SIZE * HEADS * DEPTH
    for side, name in enumerate(("key", "value")):
        tokens = np.arange(len(slots) * HEADS * DEPTH).reshape(-1, HEADS, DEPTH) + 100 * side + 1
        after = np.zeros(CACHE)
        for token, place in written.items():
            after[place] = tokens[token]
        cache = exactly(after, "FLOAT16", before=zeros(CACHE, "FLOAT16"))
        arguments[name] = array(tokens, "FLOAT16")
        arguments[f"{name}CacheRef"] = View(cache, (2 * block, HEADS * DEPTH, DEPTH, 1), offset=side * block)
    return arguments


@pytest.mark.parametrize(
    ("slots", "written"), [([9, -1, 0, 255], {0: (2, 1), 2: (0, 0), 3: (63, 3)}), ([-1, -1], {})], ids=["some", "none"]
)
def test_caches_that_take_turns_in_one_buffer_get_just_their_tokens(slots, written, findings):
    with Call("ScatterPaKvCache", scatter_arguments(slots, written)) as call:
        call.share_block("keyCacheRef", "valueCacheRef")
        assert call.plan().workspace_size < np.prod(CACHE)
        call.launch().verify()
    assert findings() == []


def test_a_slot_past_the_cache_fails_the_next_wait_and_touches_nothing():
    with Call("ScatterPaKvCache", scatter_arguments([5, BLOCKS * SIZE], {0: (1, 1)})) as call:
        call.plan().launch()
        with pytest.raises(library.Failure, match="aclnnScatterPaKvCache.*64.* 64") as failure:
            library.synchronize()
        assert failure.value.code == library.BAD_INDEX
        call.verify()


def test_a_tiled_cache_that_would_have_to_be_copied_is_refused():
    cache = tiled(zeros((2, 1, 16, 32), "FLOAT16"))
    arguments = dict(key=zeros((1, 1, 32), "FLOAT16"), keyCacheRef=cache, slotMapping=array([0], "INT32"))
    with pytest.raises(library.Failure, match="one tile wide"):
        check("ScatterPaCache", arguments | dict(cacheMode="PA_NZ"))
