"""Records each function in PyTorch's OpInfo list, and judges PyTorch's own results by the bounds.

A function counts if every sample records and passes, in f32 and in bf16 as far as PyTorch has
them. Exit status: 1 if under 85% count.
"""

import argparse
import itertools
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import opjury
import torch
from exclusions import reason_to_leave_out
from opjury.one_call import verdict_on
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

GOAL = 0.85
DTYPES = (torch.float32, torch.bfloat16)
# For a function that takes neither.
OTHER_DTYPES = (torch.int64, torch.float8_e4m3fn)


def _tensors(result: Any) -> list[Any]:
    """A number that a function returns is a tensor too."""
    leaves = [leaf for leaf in tree_leaves(result) if leaf is not None]
    return [torch.as_tensor(leaf) for leaf in leaves]


def _function_of(op: Any, takes_gradients: bool) -> Any:
    def forward(*args: Any, **kwargs: Any) -> list[Any]:
        return _tensors(op(*args, **kwargs))

    def gradients(*args: Any, **kwargs: Any) -> list[Any]:
        inputs = [x for x in tree_leaves((args, kwargs)) if getattr(x, "requires_grad", False)]
        outputs = [y for y in forward(*args, **kwargs) if y.requires_grad]
        seeds = [(torch.arange(y.numel()) % 7 - 2.5).view(y.shape).to(y.dtype) for y in outputs]
        return _tensors(torch.autograd.grad(outputs, inputs, seeds, allow_unused=True))

    return gradients if takes_gradients else forward


def _copy(tensor: Any) -> Any:
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def verdicts(op: Any, most_samples: int, takes_gradients: bool) -> Iterator[tuple[str, str]]:
    function = _function_of(op, takes_gradients)
    supported = op.supported_backward_dtypes if takes_gradients else op.supported_dtypes
    usual, others = (
        [d for d in dtypes if d in supported("cpu")] for dtypes in (DTYPES, OTHER_DTYPES)
    )
    for dtype in usual or others:
        samples = op.sample_inputs("cpu", dtype, requires_grad=takes_gradients)
        for number, sample in enumerate(itertools.islice(samples, most_samples)):
            args, kwargs = (sample.input, *sample.args), sample.kwargs
            try:
                own_args, own_kwargs = tree_map_only(torch.Tensor, _copy, (args, kwargs))
                got = function(*own_args, **own_kwargs)
            except Exception:
                continue
            if not got:
                continue
            place = f"{dtype} sample {number}"
            try:
                answer = verdict_on(got, function, args, kwargs, "default")
            except opjury.Error as error:
                # Some samples of attention have dropout.
                if "which is random" not in str(error):
                    yield "no rule", f"{place}: {str(error)[:150]!r}"
                continue
            if "finding" in answer:
                yield "flagged", f"{place}: {' '.join(answer['text'].split()[7:])}"
            else:
                yield "vague" if answer["vague"] else "passed", place


def outcome_of(op: Any, most_samples: int, takes_gradients: bool) -> tuple[str, str]:
    seen = set()
    for verdict, text in verdicts(op, most_samples, takes_gradients):
        if verdict in ("no rule", "flagged"):
            return verdict, text
        seen.add(verdict)
    return ("passed", "") if "passed" in seen else ("unjudged", "no sample was judged")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev opinfo", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--samples", type=int, help="the most for each dtype (default: all)")
    parser.add_argument("--gradients", action="store_true", help="judge the gradients instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    outcomes: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for op in op_db:
        if not re.search(options.filter, op.full_name):
            continue
        reason = reason_to_leave_out(op.full_name)
        if not reason and options.gradients and not op.supports_autograd:
            reason = "without gradients"
        if reason:
            left_out[reason] += 1
            continue
        outcome, text = outcome_of(op, options.samples, options.gradients)
        outcomes[outcome] += 1
        if outcome != "passed":
            print(f"{op.full_name:<44} {outcome:<9}{text}", flush=True)
    share = outcomes["passed"] / max(outcomes.total(), 1)
    print(f"left out: {dict(left_out)}\nPyTorch {torch.__version__}: {dict(outcomes)}, {share:.1%}")
    return 0 if share >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
