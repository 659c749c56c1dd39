"""Triton's intermediate form, as Python objects.

Triton's own passes cannot prepare it, since each ends in a verifier that insists on powers of two.
"""
