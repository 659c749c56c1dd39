"""Graphs whose operators are rewritten between replays, as a server rewrites its attention."""

import pytest
import torch
import torch._functorch.config
import torch_npu

HEADS, DEPTH, KEYS = 2, 64, 48


def attend(query, key, value, length, **more):
    function = torch_npu.npu_fused_infer_attention_score
    options = {"num_heads": HEADS, "input_layout": "BNSD", "scale": DEPTH**-0.5, "actual_seq_lengths_kv": [length]}
    return (function.out if more else function)(query, key, value, **options, **more)[0]


def on_cpu(query, key, value, length):
    seen = (x[:, :, :length].float() for x in (key, value))
    return torch.nn.functional.scaled_dot_product_attention(query.float(), *seen).half()


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    return [torch.randn(1, HEADS, rows, DEPTH).half() for rows in (1, KEYS, KEYS)]


def test_a_replay_waits_for_the_lengths_of_its_own_step(inputs):
    tensors = [x.npu() for x in inputs]
    out = [torch.empty_like(tensors[0]), torch.empty(1, dtype=torch.float16, device="npu")]
    workspace = torch_npu._npu_fused_infer_attention_score_get_max_workspace(
        *tensors, num_heads=HEADS, input_layout="BNSD", actual_seq_lengths_kv=[1]
    )
    graph, event, updates = torch.npu.NPUGraph(), torch.npu.ExternalEvent(), torch.npu.Stream()
    with torch.npu.graph(graph):
        captured = torch.npu.current_stream()
        event.wait(captured)
        torch.npu.graph_task_group_begin(captured)
        attend(*tensors, 1, workspace=workspace, out=out)
        group = torch.npu.graph_task_group_end(captured)

    results = {}
    for length in 5, KEYS, 17:
        updates.wait_stream(torch.npu.current_stream())
        graph.replay()
        results[length] = out[0].clone()
        with torch.npu.stream(updates):
            torch.npu.graph_task_update_begin(updates, group)
            attend(*tensors, length, workspace=workspace, out=out)
            torch.npu.graph_task_update_end(updates)
            event.record(updates)
    for length, result in results.items():
        torch.testing.assert_close(result.cpu(), on_cpu(*inputs, length), atol=1e-3, rtol=1e-3)


# The plug-in's attention returns its `out`. PyTorch warns of that, and by default raises where the variable CI is set.
@torch._functorch.config.patch(error_on_custom_op_aliasing=False)
def test_npugraph_ex_replays_with_new_data_and_lengths(inputs):
    compiled = torch.compile(lambda *arguments: attend(*arguments) * 2, backend="npugraph_ex", dynamic=True)
    for length in 5, KEYS, 17, 3:
        inputs[0].normal_()
        result = compiled(*(x.npu() for x in inputs), length)
        torch.testing.assert_close(result.cpu(), on_cpu(*inputs, length) * 2, atol=2e-3, rtol=1e-3)
