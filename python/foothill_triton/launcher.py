"""Turns the arguments of a launch into words, and queues it."""

import os
import struct
import sys
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

from triton.runtime.cache import get_cache_manager
from triton.runtime.jit import TensorWrapper

from . import library


def _leaves(values: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    for position, value in enumerate(values):
        if isinstance(value, tuple):
            yield from _leaves(value, (*path, position))
        else:
            yield (*path, position), value


def _getter(path: tuple[int, ...]) -> Callable[[Any], Any]:
    last = itemgetter(path[-1])
    if len(path) == 1:
        return last
    outer = _getter(path[:-1])
    return lambda arguments: last(outer(arguments))


def _address(pointer: Any) -> int:
    return pointer if isinstance(pointer, int) else int(pointer.data_ptr())


def _storage(argument: Any) -> tuple[int, int]:
    """Zeros if that is not known. A framework cuts many tensors from one block, so the runtime cannot tell."""
    argument = argument.base if isinstance(argument, TensorWrapper) else argument
    if not hasattr(argument, "untyped_storage"):
        return 0, 0
    storage = argument.untyped_storage()
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()


def _field(kind: str) -> tuple[str, Callable[[Any], Any]]:
    if kind.startswith("*"):
        return "Q", _address
    if kind.startswith(("fp", "bf")):
        return "d", float
    return "Q" if kind == "u64" else "q", int


def _relocated(description: dict[str, Any], source: Any) -> dict[str, Any]:
    """Triton's cache goes by the text of a kernel, so this one may have been compiled from a copy elsewhere."""
    then = description["file"]
    # Inductor drops the Python function of a kernel that it sends between processes.
    function = getattr(getattr(source, "fn", None), "fn", None)
    now = function.__code__.co_filename if function else then

    def moved(file: str) -> str:
        beside = os.path.normpath(os.path.join(now, os.path.relpath(file, then)))
        return now if file == then else beside if os.path.exists(beside) else file

    return {**description, "statements": [{**each, "file": moved(each["file"])} for each in description["statements"]]}


def _flush_plug_in() -> None:
    """PyTorch's plug-in makes its calls on a thread of its own. Asking for the stream waits until it has made all."""
    if (plug_in := sys.modules.get("torch_npu")) is not None:
        plug_in._C._npu_getCurrentRawStream(plug_in._C._npu_getDevice())


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        passed = [
            (path, kind)
            for path, kind in _leaves(source.signature.values())
            if kind != "constexpr" and path not in getattr(source, "constants", ())
        ]
        self._fields = [(_getter(path), _field(kind)[1]) for path, kind in passed]
        self._pack = struct.Struct("=3q" + "".join(_field(kind)[0] for _, kind in passed)).pack
        self._checks = library.is_checking()
        self._launch = library.launch_function()
        # Triton hands the driver the code's bytes, but the system's loader needs their file.
        path = get_cache_manager(metadata.hash).get_file(f"{source.name[:150]}.so")
        self._kernel = library.load_kernel(path, _relocated(metadata.description, source))

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: Any,
        metadata: Any,
        for_hooks: Any,
        enter_hook: Any,
        exit_hook: Any,
        *arguments: Any,
    ) -> None:
        if enter_hook is not None:
            enter_hook(for_hooks)
        words = self._pack(x, y, z, *[convert(get(arguments)) for get, convert in self._fields])
        storages = None
        if self._checks:
            storages = b"".join(struct.pack("=2Q", *_storage(get(arguments))) for get, _ in self._fields)
        _flush_plug_in()
        library.check(self._launch(self._kernel, stream, words, storages))
        if exit_hook is not None:
            exit_hook(for_hooks)
