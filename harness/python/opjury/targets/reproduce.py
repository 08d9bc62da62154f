"""Reads a finding as JSON, and prints a script that shows its fault without opjury.

The script exits with a status other than 0 for as long as the fault is there.
"""

from __future__ import annotations

import argparse
import contextlib
import inspect
import json
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from opjury.targets import script_helpers
from opjury.targets.finding import Finding
from opjury.targets.framework_program import imports_for
from opjury.targets.script_files import Plugin, PythonFile
from opjury.targets.script_frameworks import FRAMEWORKS, Framework
from opjury.targets.script_numbers import list_source
from opjury.targets.script_tensors import element_offsets
from opjury.targets.script_values import value_checks

_TIMEOUT_SECONDS = 10
_REPEATS = 10
# Workers run with glibc's MALLOC_PERTURB_, without which memory that is never written may be 0.
_POISON_THE_HEAP = """\
if sys.platform == "linux":  # M_PERTURB, so that uninitialised memory shows
    ctypes.CDLL(None).mallopt(-6, 128)"""


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(part for part in parts if part)


def _comment(text: str) -> str:
    """Free text as comment lines of printable ASCII."""
    printable = re.sub(r"[^ -~]", "?", textwrap.shorten(text, 400, break_long_words=True))
    return "\n".join(f"# {line}" for line in textwrap.wrap(printable, 96))


def _header(finding: Finding, framework: Framework) -> str:
    where = " in shape inference" if finding.in_inference else ""
    kind = "a saved case" if finding.is_bare else finding.kind.replace("_", " ")
    label = "opjury case" if finding.is_bare else f"opjury finding {finding.id}"
    # A traceback's frames name the paths of somebody's machine.
    message = [
        line for line in finding.message.splitlines() if not line.startswith((" ", "Traceback"))
    ]
    # Free text stays off the first two lines, where Python looks for an encoding.
    return _lines(
        [
            f"# {finding.call.op}: {kind}{where}",
            f"# Exits with 0 once this is fixed. Written for {framework.version()}.",
            _comment(f"{label}: {finding.name}".strip(": ")),
            _comment(" ".join(message)),
        ]
    )


def _expect_rejection(statements: str, framework: Framework) -> str:
    finding = framework.finding
    outcome = 'print("expected an error, got an answer")\nprint({})\nok = False'
    if finding.kind in ("crash", "timeout"):
        outcome = "print({})"
    shown = ", ".join(framework.program.results)
    return (
        f"try:\n{textwrap.indent(statements, '    ')}\n"
        'except Exception as error:\n    print("rejected, as expected:", error)\n'
        f"else:\n{textwrap.indent(outcome.format(shown), '    ')}"
    )


def _memory_watch(framework: Framework) -> dict[str, str]:
    """Expressions for the bytes that the call must leave alone, by what they are."""
    finding, call, arrays = framework.finding, framework.finding.call, framework.arrays
    if finding.kind not in ("input_modified", "out_of_bounds"):
        return {}
    suffix = "_storage" if finding.kind == "out_of_bounds" else ""
    watched = {
        name + suffix: arrays.to_numpy(name + suffix, spec.dtype)
        for name, spec in zip(call.input_names, call.inputs)
    }
    for name, spec in framework.buffers.items() if suffix else ():
        elements = list_source([finding.placement.margin + at for at in element_offsets(spec)])
        storage = arrays.to_numpy(name + suffix, spec.dtype)
        watched[f"memory around {name}"] = f"np.delete({storage}, {elements})"
    return watched


def _snapshot(watched: dict[str, str]) -> str:
    entries = ", ".join(f"np.array({array})" for array in watched.values())
    return f"before = [{entries}]" if watched else ""


def _unchanged_checks(watched: dict[str, str]) -> list[str]:
    return [
        f'ok &= check_unchanged("{what}", before[{index}], {array})'
        for index, (what, array) in enumerate(watched.items())
    ]


def _buffer_views(framework: Framework) -> list[str]:
    margin = framework.finding.placement.margin
    views = [
        f"{result} = {framework.arrays.view(f'{name}_storage', spec, margin)}"
        for result, (name, spec) in zip(framework.program.results, framework.buffers.items())
    ]
    return views and ["# The answer belongs where the caller's strides put it.", *views]


def _result_checks(statements: str, framework: Framework) -> list[str]:
    finding, arrays = framework.finding, framework.arrays
    outputs = {
        name: arrays.to_numpy(name, spec.dtype)
        for name, spec in zip(framework.program.results, finding.outputs)
    }
    if finding.kind == "nondeterministic":
        checks = textwrap.indent(_lines([statements, *_unchanged_checks(outputs)]), "    ")
        return [_snapshot(outputs), f"for _ in range({_REPEATS}):\n{checks}"]
    if finding.kind in ("wrong_value", "unwritten_output"):
        x = arrays.to_numpy("x", finding.call.x.dtype)
        # A case without a finding may as well have the right values in the wrong shape.
        shapes = [
            f'ok &= check("shape of {y}", {spec.sizes}, list(np.shape({array})))'
            for (y, array), spec in zip(outputs.items(), finding.outputs)
            if finding.is_bare
        ]
        return [*_buffer_views(framework), *shapes, *value_checks(finding, x, outputs)]
    return framework.shape_checks()


def _trial(framework: Framework) -> list[str]:
    """The paragraphs from the inputs to the checks, which clear `ok` on a fault."""
    finding, program = framework.finding, framework.program
    statements = _lines([program.loading, program.call])
    watched = _memory_watch(framework)
    before = [_snapshot(watched)]
    if finding.kind == "timeout":
        before.append(f"faulthandler.dump_traceback_later({_TIMEOUT_SECONDS}, exit=True)")
    if finding.kind in ("wrong_value", "unwritten_output"):
        before.append(_POISON_THE_HEAP)
    if finding.must_be_rejected:
        action = [*before, _expect_rejection(statements, framework)]
        checks = []
    else:
        action = [*before, statements]
        checks = _result_checks(statements, framework)
    checks += _unchanged_checks(watched)
    return [_lines(framework.tensors()), program.preparation, _lines(action), _lines(checks)]


def _body(framework: Framework) -> list[str]:
    paragraphs = ["ok = True", *_trial(framework)]
    if inference := framework.inference():
        paragraphs.append(_lines(framework.stride_checks()).lstrip())
        paragraphs += ["# The same call, for shape inference alone.", *_trial(inference)]
    return [*paragraphs, "sys.exit(0 if ok else 1)"]


def _script(framework: Framework) -> str:
    finding = framework.finding
    body = "\n\n".join(paragraph for paragraph in _body(framework) if paragraph)
    shared: list[Callable[..., object]] = [
        function for _, function in inspect.getmembers(script_helpers, inspect.isfunction)
    ]
    helpers = [
        inspect.getsource(f) for f in (*shared, *framework.helpers) if f"{f.__name__}(" in body
    ]
    code = "\n\n".join([*helpers, body])
    gap = "\n" if helpers else ""
    return f"{_header(finding, framework)}\n{imports_for(code)}\n\n{gap}{code}\n"


def script_for(target: str, finding: Finding) -> str:
    return _script(FRAMEWORKS[target](finding))


def _script_for_file(path: str, given: Mapping[str, Any]) -> str:
    finding = Finding(given, is_translated=False)
    if "plugin_call" in given:
        return _script(Plugin(finding, path, given["plugin_call"]))
    # The script goes to standard output, and what the file prints must not.
    with contextlib.redirect_stdout(sys.stderr):
        return _script(PythonFile(finding, path, given.get("resolved_attrs", finding.call.attrs)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="a framework, a Python file or a plugin")
    target = parser.parse_args().target
    try:
        given = json.load(sys.stdin)
        is_file = target not in FRAMEWORKS
        script = _script_for_file(target, given) if is_file else script_for(target, Finding(given))
    except NotImplementedError as error:
        print(f"{target} does not take this case: {error}", file=sys.stderr)
    except ImportError as error:
        print(f"{sys.executable} cannot write a script for {target}: {error}", file=sys.stderr)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        print(f"the finding cannot be read: {type(error).__name__}: {error}", file=sys.stderr)
    else:
        sys.stdout.write(script)
        return 0
    return 2
