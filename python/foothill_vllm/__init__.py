"""What vLLM and its Ascend plug-in need of Foothill. Importing this changes nothing."""
