"""triton.backends.ascend: the names by which torch_npu's Inductor asks about the back end."""
