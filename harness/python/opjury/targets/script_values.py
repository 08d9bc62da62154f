"""The statements of a reproducer that check the values of a valid call's outputs."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from opjury.targets.case_call import Spec
from opjury.targets.finding import Finding
from opjury.targets.script_numbers import FLOAT_FORMATS, list_source
from opjury.targets.sliding_window import Window


def _element_check(finding: Finding, index: int, name: str, array: str) -> list[str]:
    expected, tolerances = finding.expected_values(index), finding.bounds(index)
    if all(map(math.isnan, tolerances)):
        return []
    ties = finding.tied_neighbours(index)
    for at, neighbour in ties.items():
        expected[at], tolerances[at] = (expected[at] + neighbour) / 2, 0.5
    lines = ["# A half stands for a tie, at which both neighbours are right."] if ties else []
    lines.append(f"expected = {list_source(expected)}")
    options = ""
    if (number_format := FLOAT_FORMATS.get(finding.outputs[index].dtype)) is not None:
        for i, (value, bound) in enumerate(zip(expected, tolerances)):
            # The true value, rounded, is right whatever the bound.
            if bound < (rounding := abs(number_format.nearest(value) - value)) < math.inf:
                tolerances[i] = rounding
            if math.isfinite(value) and abs(value) + bound > number_format.largest:
                options = f", largest={number_format.largest}"
    if any(tolerances):
        lines.append(f"tolerance = {list_source(tolerances)}")
        options = f", tolerance{options}"
    return [*lines, f'ok &= check_values("{name}", expected, {array}{options})']


def _maxima(finding: Finding, pooled: Spec) -> Iterator[tuple[int, list[int]]]:
    """For each window of a max pool: where its plane starts, and its maxima within that plane."""
    window, values = Window(finding.call.forward), finding.input_values(0)
    windows = list(window.plane_offsets(pooled.sizes[-window.count :]))
    plane_size = math.prod(finding.call.x.sizes[-window.count :])
    for start in range(0, len(values), plane_size):
        plane = values[start : start + plane_size]
        for offsets in windows:
            nans = [at for at in offsets if math.isnan(plane[at])]
            maximum = max((plane[at] for at in offsets), default=None)
            yield start, nans or [at for at in offsets if plane[at] == maximum]


def _max_pool_property(finding: Finding, x: str, outputs: list[str]) -> list[str]:
    if len(outputs) == 1:
        return []
    right_indices = [maxima for _, maxima in _maxima(finding, finding.outputs[0])]
    return [
        f"right_indices = {list_source(right_indices)}",
        f"ok &= check_indices(right_indices, {outputs[1]})",
    ]


def _tied_gradient_property(finding: Finding, x: str, outputs: list[str]) -> list[str]:
    """The expected gradient gives each window's dY to its first maximum."""
    bounds = finding.bounds(0)
    less: dict[int, float] = defaultdict(float)
    more: dict[int, float] = defaultdict(float)
    groups: dict[int, set[int]] = {}
    windows = _maxima(finding, finding.call.inputs[-1])
    for (start, maxima), gradient in zip(windows, finding.input_values(1)):
        places = [start + at for at in maxima] if len(maxima) > 1 else []
        for at in places:
            (more if (gradient > 0) == (at != places[0]) else less)[at] += abs(gradient)
        group = set(places).union(*(groups.get(at, ()) for at in places))
        groups.update(dict.fromkeys(group, group))
    # What a bound has beyond the furthest sharing is for rounding.
    ties = [
        [(at, less[at], more[at], bounds[at] - max(less[at], more[at])) for at in sorted(group)]
        for place, group in groups.items()
        if place == min(group)
    ]
    if not ties or all(map(math.isnan, bounds)):
        return []
    return [f"ties = {list_source(ties)}", f"ok &= check_ties(ties, expected, {outputs[0]})"]


def _eigh_property(finding: Finding, x: str, outputs: list[str]) -> list[str]:
    upper = finding.call.text("uplo", "L").upper() == "U"
    # A matrix's residual has the bound of its eigenvalues.
    limits = finding.bounds(0)[:: finding.call.x.sizes[-1]]
    return [f"ok &= check_eigenvectors({x}, {upper}, {', '.join(outputs)}, {list_source(limits)})"]


def _inverse_property(finding: Finding, x: str, outputs: list[str]) -> list[str]:
    expected, bounds = finding.expected_values(0), finding.bounds(0)
    step = len(expected) // math.prod(finding.call.x.sizes[:-2])
    # An element's bound is the residual's, times the norm of the inverse.
    limits = [
        bounds[start] / (math.hypot(*expected[start : start + step]) or math.nan)
        for start in range(0, len(expected), step)
    ]
    return [f"ok &= check_inverse({x}, {outputs[0]}, {list_source(limits)})"]


def _bernoulli_property(finding: Finding, x: str, outputs: list[str]) -> list[str]:
    lags = [int(lag) for lag in re.findall(r"([1-9]\d*) apart", finding.message)]
    return [f"ok &= check_draw({x}, {outputs[0]}, lags={lags})"]


# For the operators that have several right answers.
_PROPERTIES: dict[str, Callable[[Finding, str, list[str]], list[str]]] = {
    "max_pool": _max_pool_property,
    "max_pool_grad": _tied_gradient_property,
    "eigh": _eigh_property,
    "inverse": _inverse_property,
    "bernoulli": _bernoulli_property,
}


def value_checks(finding: Finding, x: str, outputs: dict[str, str]) -> list[str]:
    """`x` and the values of `outputs` are expressions that give NumPy arrays."""
    lines = []
    for index, (name, array) in enumerate(outputs.items()):
        lines += _element_check(finding, index, name, array)
    if finding.call.op in _PROPERTIES and 0 not in finding.outputs[0].sizes:
        lines += _PROPERTIES[finding.call.op](finding, x, list(outputs.values()))
    return lines
