"""Correct and subtly faulty kernels in the manner of tiled GPU code, written as CPU PyTorch.

They were written from the public API alone, so that they measure the judge and do not mirror it.
A fault is a correct kernel with one step replaced, and its docstring says what is wrong.
"""

import activations
import attention
import losses
import norms
import products
import quantised
import ragged
import rotary
import routing
import scans
import softmaxes
from entry import Entry

ENTRIES: list[Entry] = [
    *norms.ENTRIES,
    *softmaxes.ENTRIES,
    *losses.ENTRIES,
    *attention.ENTRIES,
    *ragged.ENTRIES,
    *rotary.ENTRIES,
    *activations.ENTRIES,
    *products.ENTRIES,
    *quantised.ENTRIES,
    *routing.ENTRIES,
    *scans.ENTRIES,
]
