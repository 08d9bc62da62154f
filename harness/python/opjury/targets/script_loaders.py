"""Functions whose source goes into the reproducers of a user's own target. Each stands alone."""

import ctypes
import importlib.util
import pathlib
import sys
import types
import typing


def load_target(path: str) -> types.ModuleType:
    """Imports the file, or the one that this script is given, with its siblings in reach."""
    file = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else path).absolute()
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location("target", file)
    assert spec is not None
    module = sys.modules["target"] = importlib.util.module_from_spec(spec)
    # From its source, since cached bytecode may be older.
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module


def as_list(answer: object) -> list[object]:
    return list(answer) if isinstance(answer, (list, tuple)) else [answer]


def call_plugin(
    path: str,
    fields: dict[str, typing.Any],
    attributes: dict[str, typing.Any],
    inputs: list[typing.Any],
    outputs: list[typing.Any],
) -> list[dict[str, object]]:
    """Calls `run` of a plugin of ABI 1 or 2, or `infer` if the tensors have no arrays.

    A tensor is (name, array, dtype, shape, strides). The script's argument may name another
    library.
    """
    i32, i64, text, address = ctypes.c_int32, ctypes.c_int64, ctypes.c_char_p, ctypes.c_void_p
    numbers, u8 = ctypes.POINTER(i64), ctypes.c_uint8

    def struct(*groups: tuple[typing.Any, str]) -> typing.Any:
        members = [(name, kind) for kind, names in groups for name in names.split()]
        return type("Struct", (ctypes.Structure,), {"_fields_": members})

    def array(values: list[int]) -> typing.Any:
        return (i64 * (len(values) + 1))(*values)

    kinds = {"i": 0, "u": 1, "f": 2, "bf": 4, "c": 5, "bool": 6}
    dtype = (u8, "code bits"), (ctypes.c_uint16, "lanes")
    tensor = struct(
        (address, "data"),
        (i32, "device_type device_id ndim"),
        *dtype,
        (numbers, "shape strides"),
        (i64, "byte_offset"),
    )
    inferred = struct(*dtype, (i32, "ndim has_strides"), (i64 * 40, "shape strides"))
    attribute = struct(
        (text, "name"),
        (i32, "type length"),
        (i64, "integer"),
        (ctypes.c_double, "real"),
        (text, "text"),
        (numbers, "list"),
    )
    call = struct(
        (text, "op variant"),
        (i32, "threads num_inputs num_outputs"),
        (ctypes.POINTER(tensor), "inputs"),
        (ctypes.POINTER(ctypes.c_char), "message"),
        (i32, "spatial_rank"),
        (i64 * 3, "kernel strides dilations pads_begin pads_end output_padding output_size"),
        (i64, "group divisor_override"),
        (i32, "ceil_mode count_include_pad return_indices"),
        (i64, "axis"),
        (numbers, "list"),
        (i32, "list_length allowzero keepdims upper"),
        (text, "mode"),
        (ctypes.c_double, "alpha correction"),
        (i64, "seed"),
        (i32, "num_attributes"),
        (ctypes.POINTER(attribute), "attributes"),
        (ctypes.POINTER(text), "input_names output_names"),
    )(mode=b"", num_inputs=len(inputs), num_outputs=len(outputs), num_attributes=len(attributes))
    entry = ctypes.CFUNCTYPE(ctypes.c_int, address, address)
    plugin = struct((i32, "abi"), (text * 7, "texts"), (i32 * 2, "flags"), (entry, "infer run"))

    def tensors(described: list[typing.Any]) -> typing.Any:
        made = (tensor * len(described))()
        for one, (_, data, name, shape, strides) in zip(made, described):
            kind = name.rstrip("0123456789")
            one.data = None if data is None else data.ctypes.data
            one.device_type, one.code, one.bits = 1, kinds[kind], int(name[len(kind) :] or 8)
            one.lanes, one.ndim = 1, len(shape)
            one.shape, one.strides = array(shape), array(strides)
        return made

    def named(name: str, value: typing.Any) -> typing.Any:
        made = attribute(name.encode(), [bool, int, float, str, list].index(type(value)), text=b"")
        if isinstance(value, list):
            made.list, made.length = array(value), len(value)
        elif isinstance(value, str):
            made.text = value.encode()
        else:
            setattr(made, "real" if isinstance(value, float) else "integer", value)
        return made

    call.attributes = (attribute * len(attributes))(*map(named, attributes, attributes.values()))
    call.input_names, call.output_names = (
        (text * len(group))(*(name.encode() for name, *_ in group)) for group in (inputs, outputs)
    )
    for name, value in fields.items():
        if name == "list":
            call.list, call.list_length = array(value), len(value)
        elif isinstance(value, list):
            setattr(call, name, tuple(value))
        else:
            setattr(call, name, value.encode() if isinstance(value, str) else value)
    call.inputs, call.message = tensors(inputs), ctypes.create_string_buffer(512)
    library = ctypes.CDLL(str(pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else path).absolute()))
    library.opjury_plugin.restype = ctypes.POINTER(plugin)
    functions, infers = library.opjury_plugin().contents, inputs[0][1] is None
    answers = (inferred * len(outputs))() if infers else tensors(outputs)
    if status := (functions.infer if infers else functions.run)(ctypes.byref(call), answers):
        raise RuntimeError(f"status {status}: {ctypes.string_at(call.message)!r}")
    names = {code: kind for kind, code in kinds.items()}
    return [{"dtype": f"{names.get(y.code)}{y.bits}", "shape": y.shape[: y.ndim]} for y in answers]
