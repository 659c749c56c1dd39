from foothill_triton.options import NPUOptions

__all__ = ["NPUOptions"]
