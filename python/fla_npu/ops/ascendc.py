"""The names that vllm-ascend imports as it starts. Only models with linear attention call them."""

from typing import Any, Callable, NoReturn


def _refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(f"fla_npu.ops.ascendc.{name} is a kernel for a card, which Foothill does not have")

    return refuse


causal_conv1d_fn = _refusing("causal_conv1d_fn")
causal_conv1d_update = _refusing("causal_conv1d_update")
chunk_kda_fwd = _refusing("chunk_kda_fwd")
recurrent_gated_delta_rule = _refusing("recurrent_gated_delta_rule")
recurrent_kda = _refusing("recurrent_kda")
