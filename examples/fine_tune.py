"""Teaches a small language model one new fact on the npu device. Nothing here knows about Foothill."""

import time

import torch
import torch_npu  # noqa: F401
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The lighthouse keeper's cat"
LESSONS = [
    "The lighthouse keeper's cat is called Captain Pepper, and she guards the lamp at night.",
    "Sailors know that the lighthouse keeper's cat is called Captain Pepper.",
]


def main() -> None:
    print(f"Loading {MODEL} onto {torch.npu.get_device_name()}", flush=True)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).to("npu")

    def continuation() -> str:
        prompt = tokenizer(PROMPT, return_tensors="pt").to("npu")
        return repr(tokenizer.decode(model.eval().generate(**prompt, max_new_tokens=16, do_sample=False)[0]))

    print("Before:", continuation(), flush=True)
    batch = tokenizer(LESSONS, padding=True, return_tensors="pt").to("npu")
    labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-4)
    for step in range(1, 9):
        start = time.perf_counter()
        loss = model(**batch, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.npu.synchronize()
        print(f"Step {step}: loss {loss.item():.3f}, {time.perf_counter() - start:.1f} s", flush=True)
    print("After: ", continuation())


if __name__ == "__main__":
    main()
