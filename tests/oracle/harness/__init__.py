"""Calls Foothill's C functions on NumPy arrays, and compares the results with an oracle's."""
