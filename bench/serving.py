"""`vllm serve` with its default settings, beside transformers on the CPU: starts, tokens per second, and memory.

./dev bench vllm [REQUESTS] watches memory over that many requests, 2,000 by default
"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import torch
import transformers
from vllm_server import Server, serve

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "generation_config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
BATCH, PROMPT_TOKENS, NEW_TOKENS, ROUNDS = 16, 32, 128, 5


def draw_prompt(length: int) -> list[int]:
    """No two share a prefix, so the server's cache of those saves nothing."""
    return [random.randrange(100, 40_000) for _ in range(length)]


def seconds_of(work: Callable[[list[list[int]]], object]) -> float:
    prompts = [draw_prompt(PROMPT_TOKENS) for _ in range(BATCH)]
    start = time.perf_counter()
    work(prompts)
    return time.perf_counter() - start


def compare_speed(server: Server, folder: str) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)

    def on_cpu(prompts: list[list[int]]) -> None:
        tokens = torch.tensor(prompts)
        lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
        model.generate(tokens, attention_mask=torch.ones_like(tokens), do_sample=False, **lengths)

    def on_npu(prompts: list[list[int]]) -> None:
        with ThreadPoolExecutor(BATCH) as clients:
            replies = list(clients.map(lambda prompt: server.complete(prompt, NEW_TOKENS), prompts))
        if any(reply["usage"]["completion_tokens"] != NEW_TOKENS for reply in replies):
            raise RuntimeError("an answer ended early")

    # The first round warms both up.
    rounds = [(seconds_of(on_npu), seconds_of(on_cpu)) for _ in range(ROUNDS + 1)][1:]
    for name, times in zip(("vLLM on npu", "transformers on cpu"), zip(*rounds, strict=True), strict=True):
        print(f"{name}: {BATCH * NEW_TOKENS / statistics.median(times):.0f} tokens/s")
    ratios = [theirs / ours for ours, theirs in rounds]
    print(f"ratio: {statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


def megabytes_of(server: Server) -> float:
    """Pages that its processes share count once."""
    return float(sum(process.memory_full_info().pss for process in server.processes()) / 2**20)


def watch_memory(server: Server, requests: int) -> None:
    def ask(_: int) -> None:
        server.complete(draw_prompt(random.randint(1, 64)), random.randint(1, 16))

    print(f"memory before: {megabytes_of(server):.0f} MiB")
    with ThreadPoolExecutor(BATCH) as clients:
        for tenth in range(1, 11):
            list(clients.map(ask, range(requests // 10)))
            print(f"after {tenth * (requests // 10)} requests: {megabytes_of(server):.0f} MiB")


def main() -> None:
    requests = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    folder = [str(Path(huggingface_hub.hf_hub_download(MODEL, file)).parent) for file in FILES][0]
    with tempfile.TemporaryDirectory() as caches:
        for start in "cold", "warm":
            began = time.perf_counter()
            with serve(folder, Path(caches)) as server:
                ready = time.perf_counter()
                server.complete(draw_prompt(PROMPT_TOKENS), 1)
                now = time.perf_counter()
                print(f"{start} start: the first token after {now - began:.1f} s, {now - ready:.2f} s of it asked for")
                if start == "warm":
                    compare_speed(server, folder)
                    watch_memory(server, requests)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    main()
