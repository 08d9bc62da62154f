"""Answers the harness's requests with a target's `run` and `infer`."""

from __future__ import annotations

import faulthandler
import operator
import resource
import statistics
import time
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any, Protocol

from .arena import Arena
from .channel import Channel, Message
from .compiling import report_compiling
from .declaration import DeclarationError, choice, greeting
from .mistakes import check_parameters, check_spelling
from .numpy_tensors import numpy_tensors
from .rewriting import take_rewriting
from .tensors import DTYPE_NAMES, DeviceFault, MakeTensors, MalformedAnswer, StrayWrite, Tensors

BURST_SECONDS = 0.008
SHORT_NAMES = {spelling: name for name, full in DTYPE_NAMES.items() for spelling in (name, full)}
_OWN_PACKAGES = ("opjury.worker", "opjury.checking", "opjury.recording")
# No code raises these to say that its arguments are wrong.
SLIPS = (
    NameError,
    AttributeError,
    ImportError,
    SyntaxError,
    RecursionError,
    ReferenceError,
    SystemError,
)


class Answerer(Protocol):
    """What a worker serves. It declines a call or rejects it by an exception, as a target does."""

    greeting: Message

    def answer(self, request: Message) -> Message: ...


class SetUpFailure(Exception):
    """`set_threads` raised an exception, which says nothing of the call."""


def traceback_text(error: BaseException) -> str:
    """The traceback from the target's first frame on."""
    frames = error.__traceback__
    while frames and (
        frames.tb_frame.f_globals.get("__package__") in _OWN_PACKAGES
        or frames.tb_frame.f_code.co_filename.startswith("<frozen importlib")
    ):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _rejection(error: Exception) -> Message:
    return {
        "status": "rejected",
        "message": str(error) if isinstance(error, StrayWrite) else traceback_text(error),
        "exception": type(error).__name__,
        "is_slip": isinstance(error, (*SLIPS, SetUpFailure)),
    }


def hand_back(tensors: Tensors, result: Any, place: Message | None) -> Message:
    """The target has answered, so an answer that cannot be read is no rejection."""
    try:
        return tensors.hand_back(result, place)
    except (MalformedAnswer, MemoryError):
        raise
    except Exception as error:
        raise MalformedAnswer(f"an output that cannot be read: {error!r:.200}") from error


def as_list(answer: Any) -> list[Any]:
    return list(answer) if isinstance(answer, (list, tuple)) else [answer]


def _size(value: Any) -> int | None:
    size = None if value is None else operator.index(value)
    # The harness reads -1 as unknown, and any size as 64 bits.
    if size is not None and not 0 <= size < 2**63:
        raise ValueError(size)
    return size


def _inferred(output: Any) -> Message:
    try:
        shape, strides = output["shape"], output.get("strides")
        return {
            "dtype": SHORT_NAMES[str(output["dtype"]).lower()],
            "shape": None if shape is None else [_size(size) for size in shape],
            "strides": None if strides is None else [_size(step) or 0 for step in strides],
        }
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise MalformedAnswer(f"{output!r:.200}, which is no dtype and shape") from error


def _tensor_maker(module: ModuleType, declared: Message) -> MakeTensors:
    device = choice(module, "DEVICE", ("cpu", "cuda"))
    if choice(module, "TENSORS", ("numpy", "torch")) == "torch":
        from .torch_tensors import torch_tensors

        return torch_tensors(device or "cpu")
    if device != "cpu":
        raise DeclarationError('DEVICE = "cuda" needs TENSORS = "torch"')
    bf16 = choice(module, "BF16", (None, "float32", "uint16", "ml_dtypes"))
    if bf16 is None and declared["runs"] and "bf16" in declared["dtypes"]:
        raise DeclarationError(
            'DTYPES has bf16, which NumPy lacks; add BF16 = "float32", "uint16" or "ml_dtypes" '
            "to say how arrays carry it"
        )
    return numpy_tensors(bf16)


def _check_buffer_declarations(module: ModuleType, declared: Message) -> None:
    contract = declared["contract"].lower()
    if "in_place" in contract and not declared["takes_out"]:
        raise DeclarationError("in_place needs TAKES_OUT = True, since the input comes as `out`")
    if "negative_strides" in contract and getattr(module, "TENSORS", None) == "torch":
        raise DeclarationError("negative_strides needs NumPy arrays; PyTorch's tensors have none")


def _views(tensors: Tensors, request: Message) -> tuple[list[Any], list[Any]]:
    """The inputs and the output buffers. Those that lie alike in one buffer are one object."""
    made: dict[tuple[int, ...], Any] = {}

    def view(place: Message) -> Any:
        key = (place["offset"], *place["shape"], *place["strides"])
        if key not in made:
            made[key] = tensors.view(place)
        return made[key]

    inputs = [view(place) for place in request["inputs"]]
    for number, axes in enumerate(request["reversed"]):
        for axis in axes:
            inputs[number] = inputs[number][(slice(None),) * axis + (slice(None, None, -1),)]
    return inputs, [view(place) for place in request["out"]]


class Server:
    def __init__(self, module: ModuleType, arena: Arena) -> None:
        check_spelling(module)
        self.greeting = greeting(module)
        check_parameters(module, self.greeting)
        _check_buffer_declarations(module, self.greeting)
        self._module = module
        self._make_tensors = _tensor_maker(module, self.greeting)
        self._arena = arena
        self._threads = 0
        self._prepared: dict[str, Callable[[], Any]] = {}

    def answer(self, request: Message) -> Message:
        return {"infer": self._infer, "time": self._time}.get(request["action"], self._run)(request)

    def _infer(self, request: Message) -> Message:
        keywords = {}
        if self.greeting["takes_out"]:
            keywords["out"] = [buffer["strides"] for buffer in request["out"]] or None
        answer = self._module.infer(request["op"], request["attrs"], request["inputs"], **keywords)
        return {"outputs": [_inferred(output) for output in as_list(answer)]}

    def _set_threads(self, count: int) -> None:
        try:
            self._module.set_threads(count)
        except NotImplementedError:
            raise
        except Exception as error:
            raise SetUpFailure(f"set_threads({count}) failed") from error
        self._threads = count

    def _run(self, request: Message) -> Message:
        if request["threads"] != self._threads and hasattr(self._module, "set_threads"):
            self._set_threads(request["threads"])
        tensors = self._make_tensors(self._arena.memory(request["arena"]), request["variant"])
        inputs, out = _views(tensors, request)
        keywords: dict[str, Any] = {}
        if self.greeting["takes_out"]:
            keywords["out"] = out or None
        if self.greeting["variants"]:
            keywords["variant"] = request["variant"]

        def call() -> Any:
            try:
                return self._module.run(request["op"], request["attrs"], list(inputs), **keywords)
            finally:
                # What looks like a rejection may be a kernel's fault.
                tensors.wait()

        start = time.perf_counter()
        try:
            answer = call()
        except DeviceFault:
            raise
        except Exception:
            # What it wrote before it gave up is judged too.
            tensors.write_back()
            raise
        seconds = time.perf_counter() - start
        tensors.write_back()
        if request["action"] == "prepare":
            self._prepared[request["variant"]] = call
        places, outputs = request["returns"], []
        for slot, result in enumerate(out if out and answer is None else as_list(answer)):
            place = places[slot] if slot < len(places) else None
            # What is in the caller's buffers stays there, so only its dtype is of interest.
            if slot < len(out) and result is out[slot]:
                outputs.append(request["out"][slot])
            else:
                outputs.append({**hand_back(tensors, result, place), "slot": slot})
        return {"outputs": outputs, "seconds": seconds}

    def _time(self, request: Message) -> Message:
        call = self._prepared[request["variant"]]
        call()
        seconds: list[float] = []
        while sum(seconds) < BURST_SECONDS:
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
        return {"seconds": statistics.median(seconds)}


def _reply(answerer: Answerer, request: Message) -> Message:
    take_rewriting()
    try:
        return {"status": "answered", **answerer.answer(request), "rewriting": take_rewriting()}
    except NotImplementedError as error:
        return {"status": "unsupported", "message": str(error) or "not implemented"}
    except MalformedAnswer as error:
        return {"status": "malformed", "message": str(error)}
    except DeviceFault as error:
        return {"status": "crashed", "message": str(error)}
    except MemoryError:
        return {"status": "out_of_memory", "message": "it ran out of memory"}
    except Exception as error:
        return {**_rejection(error), "rewriting": take_rewriting()}


def serve(channel: Channel, load: Callable[[], Answerer], is_timed: bool = False) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(all_threads=False)
    try:
        answerer = load()
    except DeclarationError as error:
        channel.send({"error": str(error)})
        return
    except Exception as error:
        channel.send({"error": "importing it failed:\n" + traceback_text(error)})
        return
    channel.send(answerer.greeting)
    if not is_timed:
        report_compiling(channel, counts_subprocesses="takes_checks" in answerer.greeting)
    while (request := channel.receive()) is not None:
        channel.send(_reply(answerer, request))
