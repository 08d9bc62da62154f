"""Times layers on the CUDA kernels and on their rivals, and sets the ratios against the goals."""

import json
import os
import queue
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import Deadline, StepFailed
from layers import GOALS, JOINS, Layer, write_cases

# The columns of the table. Ours are by `opjury bench`, by a plan, and by a call without one.
JUDGED, PLANNED, UNPLANNED = "judged", "planned", "unplanned"
CUDNN, TORCH, TORCH_TF32, COPY = "cuDNN", "PyTorch", "with TF32", "copy"
COLUMNS = [JUDGED, PLANNED, UNPLANNED, CUDNN, TORCH, TORCH_TF32, COPY]
# Each takes some gigabytes, on the host and on the device.
MOST_PROCESSES = 14


def time_library(timer: Path, layers: list[Layer], out: Path, deadline: Deadline) -> None:
    joins = [layer for layer in layers if layer.group == JOINS]
    cases = [layer.case for layer in layers] + [layer.as_copy() for layer in joins]
    text = deadline.run([timer, write_cases(cases, out / "library.jsonl")], out / "library.log")
    rows = [[float(word) for word in line.split()] for line in text.splitlines()]
    for layer, (planned, unplanned) in zip(layers, rows):
        layer.seconds |= {PLANNED: planned, UNPLANNED: unplanned}
    for layer, (planned, _) in zip(joins, rows[len(layers) :]):
        layer.seconds[COPY] = planned


def time_torch(layers: list[Layer], out: Path, deadline: Deadline) -> None:
    rivalled = [layer for layer in layers if layer.group != JOINS]
    cases = write_cases((layer.case for layer in rivalled), out / "torch.jsonl")
    script, result = Path(__file__).with_name("torch_timer.py"), out / "torch.json"
    deadline.run([sys.executable, script, cases, result], out / "torch.log")
    for layer, row in zip(rivalled, json.loads(result.read_text())):
        layer.seconds |= dict(zip((TORCH, TORCH_TF32), row))


def bench_layer(
    program: list[object], layer: Layer, with_cudnn: bool, folder: Path, deadline: Deadline
) -> None:
    """Notes the seconds of each side that gives a right result. Ours must."""
    is_join = layer.group == JOINS
    cases = write_cases([layer.case] + [layer.as_copy()] * is_join, folder / "cases.jsonl")
    words = [*program, "bench", cases, "--target", "cuda", "--out", folder, "--time", "0.2s"]
    words += ["--timeout", "120s", "--memory-limit", "32G"]
    if with_cudnn and not is_join:
        words += ["--target", "cudnn"]
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    deadline.run(words, folder / "bench.log", passing=(0, 1, 2))
    timed = json.loads(report.read_text()).get("benchmarks", []) if report.exists() else []
    for entry in timed:
        ours = JUDGED if entry["name"] == layer.name else COPY
        for target, seconds in entry["seconds"].items():
            layer.seconds[CUDNN if target == "cudnn" else ours] = seconds
    if JUDGED not in layer.seconds:
        raise StepFailed(f"no figure; see {folder}")


def bench(
    program: Path,
    layers: list[Layer],
    with_cudnn: bool,
    out: Path,
    deadline: Deadline,
    say: Callable[[str], None],
) -> int:
    """Runs `opjury bench`, and gives the number of layers on which our kernels got no figure.

    The naive oracle needs many seconds to check a layer, so each layer has a process of its own.
    They take turns on the device.
    """
    # A benchmark binds its workers to the first core that it may use, so each gets its own.
    cores: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in sorted(os.sched_getaffinity(0))[-MOST_PROCESSES:]:
        cores.put(core)

    def succeeds(number: int) -> bool:
        layer, core = layers[number], cores.get()
        try:
            on_core: list[object] = ["taskset", "--cpu-list", core, program]
            bench_layer(on_core, layer, with_cudnn, out / str(number), deadline)
        except StepFailed as error:
            say(f"  {layer.group}, {layer.name}: {error}")
            return False
        finally:
            cores.put(core)
        say(f"  {layer.group}, {layer.name}: {layer.seconds[JUDGED] * 1e6:.1f} us")
        return True

    with ThreadPoolExecutor(cores.qsize()) as pool:
        longest_first = sorted(range(len(layers)), key=lambda i: -layers[i].work())
        return list(pool.map(succeeds, longest_first)).count(False)


def ratio(layer: Layer, rivals: list[str]) -> float | None:
    """The fastest of these rivals' time over ours, which is the judged one if there is one."""
    ours = layer.seconds.get(JUDGED) or layer.seconds.get(PLANNED)
    theirs = [layer.seconds[rival] for rival in rivals if rival in layer.seconds]
    return min(theirs) / ours if ours and theirs else None


def mean_text(layers: list[Layer], rivals: list[str]) -> tuple[float, str]:
    ratios = [value for layer in layers if (value := ratio(layer, rivals))]
    mean = statistics.geometric_mean(ratios)
    text = f"{mean:.2f} on {len(ratios)} of {len(layers)} layers"
    return mean, f"{text} ({min(ratios):.2f} to {max(ratios):.2f})"


def group_table(group: str, layers: list[Layer]) -> list[str]:
    columns = [name for name in COLUMNS if any(name in layer.seconds for layer in layers)]
    rivals = [name for name in (CUDNN, TORCH, COPY) if name in columns]
    lines = [f"{group + ', in microseconds':50}" + "".join(f"{name:>10}" for name in columns)]
    for layer in layers:
        cells = [
            f"{layer.seconds[name] * 1e6:10.1f}" if name in layer.seconds else f"{'-':>10}"
            for name in columns
        ]
        value = ratio(layer, rivals)
        lines.append(f"  {layer.name:48}{''.join(cells)}" + (f"{value:7.2f}" if value else ""))
    for rival in (CUDNN, TORCH, TORCH_TF32):
        if any(ratio(layer, [rival]) for layer in layers):
            lines.append(f"  {rival}, over our time: {mean_text(layers, [rival])[1]}")
    if any(ratio(layer, rivals) for layer in layers):
        mean, text = mean_text(layers, rivals)
        verdict = "meets" if mean >= GOALS[group] else "MISSES"
        lines.append(f"  the fastest rival: {text}, which {verdict} the goal of {GOALS[group]}")
    return lines


def table(layers: list[Layer]) -> str:
    """Each layer's times, and the geometric means of their ratios."""
    lines = []
    for group in GOALS:
        members = [layer for layer in layers if layer.group == group]
        if any(layer.seconds for layer in members):
            lines += group_table(group, members)
    return "\n".join(lines)
