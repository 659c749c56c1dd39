"""vllm-ascend imports this for every model. The real one holds kernels for a card, and this one computes nothing."""
