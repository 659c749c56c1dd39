"""Tiny random models, and what transformers on the CPU makes of a server's answers."""

from concurrent.futures import ThreadPoolExecutor

import tokenizers
import torch
import transformers

WORDS = 384
SIZES = {"vocab_size": WORDS, "hidden_size": 256, "intermediate_size": 384, "num_hidden_layers": 2}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 128}
# Where most experts are chosen, two that rounding swaps both weigh little.
EXPERTS = {"num_experts_per_tok": 7, "moe_intermediate_size": 128}
# The sizes of a head are DeepSeek's, which are the only ones that a card's attention takes.
LATENT = {"kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}
FAMILIES = {
    "Llama": HEADS,
    "Qwen3": HEADS,
    "Qwen3Moe": HEADS | EXPERTS | {"num_experts": 8, "norm_topk_prob": True},
    "DeepseekV3": LATENT
    | EXPERTS
    | {"num_attention_heads": 4, "num_key_value_heads": 4, "q_lora_rank": 128, "first_k_dense_replace": 1}
    | {"n_routed_experts": 8, "num_experts_per_tok": 8, "n_group": 1, "topk_group": 1}
    | {"topk_method": "noaux_tc", "scoring_func": "sigmoid"},
}
# A long prompt takes several steps, and its later ones read the cache.
SMALL = ["--max-model-len=384", "--max-num-seqs=4", "--max-num-batched-tokens=96", "--kv-cache-memory-bytes=100M"]


def make_model(folder, family, dtype):
    """Saves it, and returns it in FLOAT."""
    torch.manual_seed(7)
    config = getattr(transformers, f"{family}Config")(**SIZES, **FAMILIES[family], initializer_range=0.06)
    transformers.AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(folder)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{i}": i for i in range(WORDS)}, "w0"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


@torch.no_grad()
def largest_error(server, model):
    """Of a log probability, or by which a token falls short of the best. The requests overlap, and end apart."""
    requests = [(torch.randint(WORDS, [length]).tolist(), tokens) for length, tokens in ((2, 20), (120, 12), (230, 5))]
    with ThreadPoolExecutor() as clients:
        replies = list(clients.map(lambda each: server.complete(*each, logprobs=1, return_token_ids=True), requests))
    errors = []
    for (prompt, tokens), reply in zip(requests, replies, strict=True):
        answer, reported = reply["choices"][0]["token_ids"], reply["choices"][0]["logprobs"]["token_logprobs"]
        scores = model(torch.tensor([prompt + answer[:-1]])).logits[0, -tokens:].log_softmax(-1)
        chosen = scores[range(tokens), answer]
        errors += [chosen - torch.tensor(reported), scores.amax(-1) - chosen]
    return torch.cat(errors).abs().max().item()
