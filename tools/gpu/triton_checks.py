"""Runs `opjury.check` on a right and a wrong Triton kernel, after this process has used the device.

usage: triton_checks.py DEVICE FOLDER. With TRITON_INTERPRET=1 the device may be "cpu".
"""

import sys
import time
from typing import Any

import opjury
import torch
import triton
import triton.language as tl

BLOCK = 1024
INPUTS: dict[str, Any] = {"x": "N D", "w": "D", "eps": [1e-5]}


def reference(x: Any, w: Any, eps: float) -> Any:
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps) * w).to(x.dtype)


@triton.jit  # type: ignore[misc]
def normalise_row(
    x: Any, w: Any, y: Any, pitch: Any, summed: Any, size: Any, eps: Any, block: tl.constexpr
) -> None:
    row = tl.program_id(0).to(tl.int64)
    squares = tl.zeros([block], tl.float32)
    for start in range(0, summed, block):
        columns = start + tl.arange(0, block)
        values = tl.load(x + row * pitch + columns, columns < size, 0.0).to(tl.float32)
        squares += values * values
    scale = tl.rsqrt(tl.sum(squares) / size + eps)
    for start in range(0, size, block):
        columns = start + tl.arange(0, block)
        values = tl.load(x + row * pitch + columns, columns < size).to(tl.float32)
        weights = tl.load(w + columns, columns < size).to(tl.float32)
        tl.store(y + row * size + columns, values * scale * weights, columns < size)


def rms_norm(x: Any, w: Any, eps: float, most_summed: int = sys.maxsize) -> Any:
    y = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    normalise_row[(len(x),)](x, w, y, x.stride(0), min(len(w), most_summed), len(w), eps, BLOCK)
    return y


def rms_norm_of_one_block(x: Any, w: Any, eps: float) -> Any:
    return rms_norm(x, w, eps, BLOCK)


def main(device: str, folder: str) -> int:
    torch.manual_seed(0)
    x, w = torch.randn(4, 2000, device=device), torch.randn(2000, device=device)
    opjury.assert_close(rms_norm(x, w, 1e-5), reference, x, w, 1e-5)
    options: dict[str, Any] = {"device": device, "dtypes": ["f32", "f16"], "layouts": "rows"}
    options |= {"sizes": {"N": range(1, 65)}, "time": 20}
    start = time.monotonic()
    summary = opjury.check(rms_norm, reference, INPUTS, out=f"{folder}/right", **options)["summary"]
    print(f"{summary['passed']:,} cases passed in {time.monotonic() - start:.0f} s", end=", and ")
    try:
        opjury.check(rms_norm_of_one_block, reference, INPUTS, out=f"{folder}/wrong", **options)
    except opjury.Divergence as divergence:
        nearest = divergence.findings[0]["diagnosis"].get("nearest")
        print(f"the wrong kernel {nearest}")
        return 0 if nearest == "fails at D = 1025, passes at D = 1024" else 1
    print("the wrong kernel passed too")
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
