"""Answers the harness's requests with a check's reference and its `where`."""

from __future__ import annotations

import inspect
import json
import traceback
from collections.abc import Callable
from typing import Any

import torch

from ..errors import Error
from ..recording.mode import recording
from ..recording.trace import TooLarge, Trace
from ..worker.arena import Arena
from ..worker.channel import Message
from ..worker.server import traceback_text
from ..worker.torch_tensors import TorchTensors
from .arguments import Choices, arguments_of
from .calling import run_call
from .declaration import condition_names


def record(
    reference: Callable[..., Any], inputs: list[Message], arguments: list[Any], most_work: float
) -> Message:
    """The program of one call. The reference may overwrite its arguments."""
    trace = Trace(most_work)
    tensors = [(d, argument) for d, argument in zip(inputs, arguments) if "shape" in d]
    for _, tensor in tensors:
        trace.add_input(tensor)
    seeds: dict[int, Any] = {}

    def seeds_for(outputs: list[Any]) -> dict[int, Any]:
        for i, output in enumerate(outputs):
            if output.requires_grad:
                seeds[i] = torch.ones(output.shape, dtype=output.dtype)
                trace.add_input(seeds[i])
        if not seeds:
            raise Error("no output depends on the inputs in `grad`")
        return seeds

    with recording(trace):
        results = run_call(reference, inputs, arguments, seeds_for)
    outputs = [trace.node(result) for result in results]
    slot = len(outputs) - sum(("mutated" in d) + ("grad" in d) for d in inputs)
    for declared, tensor in tensors:
        if "mutated" in declared:
            # Only the kernel overwrites it, with whatever it likes.
            if not trace.is_written(tensor):
                outputs[slot] = trace.step("undefined", tensor.dtype, tensor.shape)
            slot += 1
        elif trace.is_written(tensor):
            raise Error(f"it writes to {declared['name']!r}; if it should, list that in `mutates`")
    return {**trace.program(outputs), "seeded": list(seeds)}


def _failure_text(error: Exception) -> str:
    if not isinstance(error, Error):
        return traceback_text(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if "/torch/" not in f.filename and "/opjury/" not in f.filename]
    return "".join([*traceback.format_list(own[-1:]), str(error)])


class ReferenceWorker:
    def __init__(
        self,
        reference: Callable[..., Any],
        where: Callable[..., Any] | None,
        choices: Choices,
        arena: Arena,
    ) -> None:
        self.greeting = {"takes_checks": True, "version": ""}
        self._reference, self._where, self._choices, self._arena = reference, where, choices, arena
        torch.set_num_threads(1)

    def _admit(self, sizes: Message) -> Message:
        assert self._where is not None
        if inspect.getfullargspec(self._where).varkw is None:
            sizes = {name: sizes[name] for name in condition_names(self._where)}
        return {} if self._where(**sizes) else {"status": "unsupported"}

    def _record(self, request: Message) -> Message:
        inputs = json.loads(request["check"])["inputs"]
        memory = TorchTensors(self._arena.memory(request["arena"]), "cpu")
        tensors = [memory.view(place).clone() for place in request["inputs"]]
        arguments = arguments_of(inputs, request["attrs"], tensors, self._choices)
        program = record(self._reference, inputs, arguments, request["most_work"])
        return {"message": json.dumps(program, separators=(",", ":"))}

    def answer(self, request: Message) -> Message:
        try:
            if request["action"] == "admit":
                return self._admit(request["attrs"])
            return self._record(request)
        except TooLarge as error:
            return {"status": "unsupported", "message": str(error)}
        except Exception as error:
            return {"status": "rejected", "message": _failure_text(error)}
