"""Times PyTorch on the convolutions and pools of a file of cases, with cuDNN's autotuning.

usage: torch_timer.py CASES RESULT

RESULT gets a list for each case: the seconds without TF32, and for f32 convolutions those with it.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from layers import Case

ROUNDS, CALLS_IN_ROUND = 9, 10
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def random_tensor(spec: dict[str, Any]) -> Any:
    tensor = torch.empty(spec["shape"], dtype=DTYPES[spec["dtype"]], device="cuda")
    return tensor.as_strided(spec["shape"], spec.get("strides", tensor.stride())).uniform_(-1, 1)


def call_of(case: Case) -> Callable[[], object]:
    op, attrs = case["op"], case.get("attrs", {})
    inputs = [random_tensor(spec) for spec in case["inputs"]]
    axes = inputs[0].dim() - 2
    ones = [1] * axes
    options = {"stride": attrs.get("strides", ones), "padding": attrs.get("pads", [0] * 3)[:axes]}
    if op == "adaptive_avg_pool":
        options = {"output_size": attrs["output_size"]}
    elif op.startswith("conv"):
        options |= {"dilation": attrs.get("dilations", ones), "groups": attrs.get("group", 1)}
    else:
        options["kernel_size"] = attrs["kernel_shape"]
    if op == "avg_pool":
        options["count_include_pad"] = bool(attrs.get("count_include_pad"))
    if op.startswith("conv") and axes == 1:
        # conv1d would first make a channels-last input contiguous.
        inputs = [tensor.unsqueeze(2) for tensor in inputs]
        for name, neutral in (("stride", 1), ("padding", 0), ("dilation", 1)):
            options[name] = [neutral, *options[name]]
        axes = 2
    function = getattr(torch.nn.functional, f"{op}{axes}d")
    return lambda: function(*inputs, **options)


def median_seconds(call: Callable[[], object]) -> float:
    """Of replays of a graph, so that Python's share of each call is not counted."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_ROUND):
            call()
    rounds = []
    graph.replay()
    for _ in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        rounds.append(float(start.elapsed_time(end)) / 1e3)
    return statistics.median(rounds) / CALLS_IN_ROUND


def time_case(case: Case) -> list[float]:
    call = call_of(case)
    has_tf32 = case["op"].startswith("conv") and case["inputs"][0]["dtype"] == "f32"
    row = []
    for allows_tf32 in [False, True][: 1 + has_tf32]:
        torch.backends.cudnn.allow_tf32 = allows_tf32
        row.append(median_seconds(call))
    print(case["name"], case["inputs"][0]["dtype"], *row, flush=True)
    return row


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    print(f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    cases = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    Path(sys.argv[2]).write_text(json.dumps([time_case(case) for case in cases]))
