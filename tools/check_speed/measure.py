"""Measures how fast Python checks run, and sets each figure against its goal."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from typing import Any

import opjury
import torch


def rms_norm(x: Any, w: Any, eps: float) -> Any:
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps) * w).to(x.dtype)


def attention(q: Any, k: Any, v: Any) -> Any:
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    is_later = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    return (scores.masked_fill(is_later, -torch.inf).softmax(-1) @ v.float()).to(q.dtype)


RMS_NORM: dict[str, Any] = {"x": "N D", "w": "D", "eps": [1e-5, 1e-6]}
ATTENTION: dict[str, Any] = {"q": "B H L D", "k": "B H S D", "v": "B H S D"}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def check_seconds(function: Any, inputs: dict[str, Any], cases: int, **options: Any) -> float:
    """The function is its own kernel."""
    with tempfile.TemporaryDirectory() as out:
        options |= {"dtypes": ["f32", "bf16"], "cases": cases, "out": out}
        return seconds_of(lambda: opjury.check(function, function, inputs, **options))


def up_to(**most: int) -> dict[str, range]:
    return {name: range(1, size + 1) for name, size in most.items()}


def main() -> None:
    argparse.ArgumentParser(prog="./dev check-speed", description=__doc__).parse_args()
    check_seconds(rms_norm, RMS_NORM, 1)
    print(f"a check of one case: {check_seconds(rms_norm, RMS_NORM, 1):.2f} s (goal: under 1)")
    for name, function, inputs, small, has_gradients, goal in [
        ("RMSNorm", rms_norm, RMS_NORM, up_to(N=64, D=256), False, 300),
        (
            "attention with gradients",
            attention,
            ATTENTION,
            up_to(B=2, H=4, L=64, S=64, D=64),
            True,
            100,
        ),
    ]:
        rates = [
            2000 / check_seconds(function, inputs, 2000, sizes=sizes, grad=has_gradients)
            for sizes in (small, None)
        ]
        print(f"{name}: {rates[0]:.0f} small cases/s (goal: {goal}), {rates[1]:.0f} of any size")
    q, k, v = (torch.randn(1, 8, 2048, 64, dtype=torch.bfloat16) for _ in range(3))
    got = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    seconds = seconds_of(lambda: opjury.assert_close(got, attention, q, k, v))
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"assert_close on attention: {seconds:.1f} s, {gigabytes:.1f} GB (goal: 10 s, 4 GB)")


if __name__ == "__main__":
    main()
