"""Correct kernels, which must raise no alarm."""
