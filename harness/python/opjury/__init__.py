"""Judges a kernel against its own PyTorch reference, with error bounds in place of a tolerance.

Importing it does not import PyTorch.
"""

from .api import assert_close, check
from .errors import Divergence, Error
from .inputs import distinct, offsets, size, tensor
from .worker.rewriting import note_rewriting

__all__ = [
    "Divergence",
    "Error",
    "assert_close",
    "check",
    "distinct",
    "note_rewriting",
    "offsets",
    "size",
    "tensor",
]
