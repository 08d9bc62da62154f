"""Times the CUDA kernels on layers of networks, and sets the ratios against their goals.

The naive oracle needs up to minutes to check a layer, so each layer has a process of its own.
They take turns on the device.
"""

import json
import math
import os
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Case = dict[str, Any]

F32, F16 = "f32 convolutions", "f16 convolutions"
STENCILS, JOINS = "depthwise convolutions and pools", "concat and stack"
GOALS = {F32: 0.8, F16: 0.5, STENCILS: 1.0, JOINS: 0.85}
# Each takes some gigabytes, on the host and on the device.
MOST_PROCESSES = 12


@dataclass
class Layer:
    group: str
    # The first is timed on `cuda`. The last is its rival: the same on `cudnn`, or a copy.
    cases: list[Case]

    def work(self) -> int:
        """Roughly the oracle's."""
        x, w = (self.cases[0]["inputs"][i]["shape"] for i in (0, -1))
        if self.group not in (F32, F16):
            return int(math.prod(x))
        return int(math.prod(x) * math.prod(w) // x[1])


def layers_of(case: Case) -> list[Layer]:
    inputs = case["inputs"]
    if case["op"] in ("concat", "stack"):
        # Into a dense buffer, reshape is one cudaMemcpyAsync.
        count = sum(math.prod(tensor["shape"]) for tensor in inputs)
        whole = {"dtype": inputs[0]["dtype"], "shape": [count]}
        copy = {"name": "copy", "op": "reshape", "attrs": {"shape": [count]}, "inputs": [whole]}
        return [Layer(JOINS, [case, copy])]
    if not case["op"].startswith("conv"):
        return [Layer(STENCILS, [case])]
    # Without the bias, for which cuDNN would be charged a second kernel.
    single = {**case, "inputs": inputs[:2]}
    if case["op"] == "conv" and inputs[1]["shape"][1] == 1:
        return [Layer(STENCILS, [single])]
    half = {**case, "inputs": [{**tensor, "dtype": "f16"} for tensor in inputs[:2]]}
    return [Layer(F32, [single]), Layer(F16, [half])]


def time_layer(program: Path, layer: Layer, folder: Path) -> tuple[float, float] | None:
    """Our seconds and the rival's; nothing unless both gave right results."""
    folder.mkdir(parents=True, exist_ok=True)
    cases, report = folder / "cases.jsonl", folder / "report.json"
    cases.write_text("".join(json.dumps(case) + "\n" for case in layer.cases))
    report.unlink(missing_ok=True)
    rival = "cuda" if layer.group == JOINS else "cudnn"
    words = ["bench", str(cases), "--target", "cuda", "--target", rival, "--out", str(folder)]
    words += ["--time", "0.2s", "--timeout", "120s", "--memory-limit", "32G"]
    with (folder / "bench.log").open("w") as log:
        subprocess.run([program, *words], stdout=log, stderr=log)
    timed = json.loads(report.read_text()).get("benchmarks", []) if report.exists() else []
    seconds = {
        (entry["name"], target): time
        for entry in timed
        for target, time in entry["seconds"].items()
    }
    ours = seconds.get((layer.cases[0]["name"], "cuda"))
    theirs = seconds.get((layer.cases[-1]["name"], rival))
    return (ours, theirs) if ours and theirs else None


def measure(program: Path, layers_file: Path, out: Path) -> tuple[str, bool]:
    """A table of the ratios, and whether every layer is in it."""
    cases = map(json.loads, layers_file.read_text().splitlines())
    layers = [layer for case in cases for layer in layers_of(case)]
    # The other cores launch what is being timed.
    processes = max(1, min(len(os.sched_getaffinity(0)) * 3 // 4, MOST_PROCESSES))
    with ThreadPoolExecutor(processes) as pool:
        longest_first = sorted(enumerate(layers), key=lambda entry: -entry[1].work())
        timings = {
            i: pool.submit(time_layer, program, layer, out / str(i)) for i, layer in longest_first
        }

    lines = ["the rival's time over ours, and the geometric means"]
    for group, goal in GOALS.items():
        ratios = []
        for i, layer in enumerate(layers):
            if layer.group != group:
                continue
            name, times = layer.cases[0]["name"], timings[i].result()
            if times:
                ratios.append(times[1] / times[0])
                both = "".join(f"{seconds * 1e6:9.1f} us" for seconds in times)
                lines.append(f"  {name:44}{both}{ratios[-1]:7.2f}")
            else:
                lines.append(f"  {name:44}no figure; see {out / str(i)}")
        if ratios:
            mean = statistics.geometric_mean(ratios)
            verdict = "meets" if mean >= goal else "MISSES"
            lines.append(f"{group}: {mean:.2f}, which {verdict} the goal of {goal}")
    return "\n".join(lines), all(timing.result() for timing in timings.values())
