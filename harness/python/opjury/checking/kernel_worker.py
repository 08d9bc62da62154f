"""Answers the harness's requests with a check's kernel."""

from __future__ import annotations

import copy
import functools
import json
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, cast

import torch

from ..worker.arena import Arena
from ..worker.channel import Message
from ..worker.server import Answerer, Server, hand_back
from ..worker.tensors import DeviceFault, MalformedAnswer, StrayWrite
from ..worker.torch_tensors import TorchTensors
from .arguments import Choices, arguments_of, seeds_in
from .calling import as_tensors, run_call
from .margins import Margins
from .triton_steps import Steps

# What PyTorch's allocator gives on the CPU.
ALIGNMENT = 64

Call = Callable[[list[Any]], list[Any]]


def _dense_form(tensor: Any) -> Any:
    return torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device).copy_(tensor)


def _is_unusual(tensor: Any) -> bool:
    dense = torch.empty(tensor.shape, device="meta")
    return bool(tensor.stride() != dense.stride() or tensor.data_ptr() % ALIGNMENT)


def _keep_compiling() -> None:
    """After a few shapes `torch.compile` would run the eager code, and that would be judged."""
    if config := sys.modules.get("torch._dynamo.config"):
        for name in ("cache_size_limit", "accumulated_cache_size_limit"):
            setattr(config, name, 1 << 20)


def _takes_dense_form(call: Call, tensors: list[Any]) -> bool:
    try:
        call([_dense_form(tensor) for tensor in tensors])
    except NotImplementedError:
        raise
    except Exception:
        return False
    return True


def _watched_call(
    call: Call, tensors: list[Any], margins: Margins, finish: Callable[[], None]
) -> list[Any]:
    _keep_compiling()
    margins.forget()
    try:
        try:
            results = call(tensors)
        finally:
            finish()
    except (NotImplementedError, DeviceFault, MalformedAnswer, MemoryError):
        raise
    except Exception as error:
        if str(error).startswith("0 active drivers"):
            hint = "Triton found no GPU; set TRITON_INTERPRET=1 before it is imported"
            raise NotImplementedError(hint) from error
        if any(map(_is_unusual, tensors)) and _takes_dense_form(call, tensors):
            refusal = f"it takes only dense, aligned inputs ({type(error).__name__})"
            raise NotImplementedError(refusal) from error
        raise
    if message := margins.stray_write():
        raise StrayWrite(message)
    return results


class _OperatorWorker(Server):
    def __init__(self, target: SimpleNamespace, arena: Arena) -> None:
        watched, margins = copy.copy(target), Margins()
        watched.run = lambda op, attrs, inputs: _watched_call(
            functools.partial(target.run, op, attrs), inputs, margins, lambda: None
        )
        super().__init__(cast(ModuleType, watched), arena)
        self._steps = Steps()

    def answer(self, request: Message) -> Message:
        self._steps.start_call(request["timeout"])
        return super().answer(request)


def kernel_worker(kernel: Any, choices: Choices, arena: Arena) -> Answerer:
    if isinstance(kernel, SimpleNamespace):
        return _OperatorWorker(kernel, arena)
    return KernelWorker(kernel, choices, arena)


class KernelWorker:
    def __init__(self, kernel: Callable[..., Any], choices: Choices, arena: Arena) -> None:
        self.greeting = {"takes_checks": True, "version": f"with PyTorch {torch.__version__}"}
        self._kernel, self._choices, self._arena = kernel, choices, arena
        self._margins, self._steps = Margins(), Steps()

    def _checked_kernel(self, *arguments: Any) -> list[Any]:
        result = self._kernel(*arguments)
        try:
            return as_tensors(result)
        except (TypeError, BufferError) as error:
            raise MalformedAnswer(f"an answer that cannot be read: {error}") from error

    def _call(self, check: Message, attrs: Message, tensors: list[Any]) -> list[Any]:
        seeds = seeds_in(attrs, tensors)

        def seeds_for(outputs: list[Any]) -> dict[int, Any] | None:
            fit = all(i < len(outputs) and outputs[i].shape == s.shape for i, s in seeds.items())
            return seeds if fit else None

        arguments = arguments_of(check["inputs"], attrs, tensors, self._choices)
        return run_call(self._checked_kernel, check["inputs"], arguments, seeds_for)

    def answer(self, request: Message) -> Message:
        if request["action"] != "run":
            raise NotImplementedError("the kernel of a check is judged, and not timed")
        check, attrs = json.loads(request["check"]), request["attrs"]
        device = check["device"]
        if torch.get_num_threads() != request["threads"]:
            torch.set_num_threads(request["threads"])
        memory = TorchTensors(self._arena.memory(request["arena"]), device)
        tensors = [memory.view(place).detach() for place in request["inputs"]]
        if device != "cpu":
            torch.cuda.set_device(tensors[0].device)

        def finish() -> None:
            memory.wait()
            memory.write_back()

        call = functools.partial(self._call, check, attrs)
        self._steps.start_call(request["timeout"])
        results = _watched_call(call, tensors, self._margins, finish)
        places = request["returns"] + [None] * len(results)
        outputs = [hand_back(memory, result, place) for result, place in zip(results, places)]
        outputs = [{**output, "slot": slot} for slot, output in enumerate(outputs)]
        return {"outputs": outputs, "interpreted_steps": self._steps.count}
