"""One call of an operator, from placing its tensors to comparing every byte of their blocks."""

import contextlib
import ctypes

import numpy as np

from . import legacy, library
from .arrays import FORMATS, TYPES, Array, encode, stored_type
from .memory import AROUND_INPUT, AROUND_OUTPUT, GUARD, Block, View, dense
from .schema import is_legacy, named, parameters_of


def _int64s(values):
    return (ctypes.c_int64 * len(values))(*values)


class Call(contextlib.AbstractContextManager):
    """`place` gives each Array its View. An argument may also be a View already.

    A legacy operator's tensors are dense, and plan() is all of its call.
    """

    def __init__(self, operator, arguments, place=dense, parameters=None):
        self.operator = operator
        self.parameters = parameters_of(operator) if parameters is None else parameters
        self.arguments = named(operator, arguments) if parameters is None else arguments
        place = legacy.dense_rows if is_legacy(operator) else place
        self.views = {}  # by the names that messages use
        self.tensors = {}  # their descriptors
        self._blocks = []
        self._sharing = {}
        self._cleanup = contextlib.ExitStack()
        for name, argument in self.arguments.items():
            if argument is None or not self.parameters[name]["c_type"].startswith("aclTensor"):
                continue
            members = (
                {f"{name}[{i}]": x for i, x in enumerate(argument)} if isinstance(argument, list) else {name: argument}
            )
            for label, member in members.items():
                if member is not None:
                    self.views[label] = member if isinstance(member, View) else place(member)

    def __exit__(self, _, error, __):
        self._cleanup.close()
        if error is not None:
            shown = {name: value for name, value in self.arguments.items() if value is not None} | self.views
            error.add_note(f"{self.operator}:" + "".join(f"\n  {name}: {value}" for name, value in shown.items()))

    def share_block(self, first, second):
        """Before phase one. Their shifts and offsets say how the two meet."""
        self._sharing[second] = first

    def block(self, size, filler=AROUND_INPUT):
        block = Block(size, filler)
        self._cleanup.callback(block.free)
        self._blocks.append(block)
        return block

    def allocate(self, room=0):
        """Gives every tensor a new block, of at least `room` bytes."""
        groups = {}
        for label, view in self.views.items():
            groups.setdefault(self._sharing.get(label, label), []).append(view)
        for views in groups.values():
            filler = AROUND_OUTPUT if views[0].is_output else AROUND_INPUT
            block = self.block(max(room, *(view.end for view in views)), filler)
            for view in views:
                view.block = block
                if (contents := view.array.before if view.is_output else view.array) is not None:
                    view.write(contents.values)
            block.upload()

    def _tensor(self, label):
        if (view := self.views.get(label)) is None:
            return None
        x, storage = view.array, view.storage or (view.reach,)
        self.tensors[label] = library.create_tensor(
            *(_int64s(x.shape), x.rank, TYPES[x.type][0], _int64s(view.strides), view.offset),
            *(FORMATS[x.format], _int64s(storage), len(storage), view.address),
        )
        return self.tensors[label]

    def _passed(self, name, value, descriptors):
        c_type = self.parameters[name]["c_type"]
        if value is None or not c_type.startswith("acl"):
            return value.encode() if isinstance(value, str) else value
        if c_type == "aclDataType":
            return TYPES[value][0]
        kind = c_type.removeprefix("acl").removesuffix("*")
        if kind == "Tensor":
            handle = self._tensor(name)
        elif kind == "TensorList":
            members = [self._tensor(f"{name}[{i}]") for i in range(len(value))]
            handle = library.create_tensor_list((ctypes.c_void_p * len(members))(*members), len(members))
        elif kind == "Scalar":
            stored = np.array(encode(value.values, value.type))
            handle = library.create_scalar(stored.ctypes.data, TYPES[value.type][0])
        elif kind == "BoolArray":
            handle = library.create_bool_array((ctypes.c_bool * len(value))(*value), len(value))
        elif kind == "FloatArray":
            handle = library.create_float_array((ctypes.c_float * len(value))(*value), len(value))
        else:
            handle = library.create_int_array(_int64s(value), len(value))
        descriptors.callback(library.destroy[kind], handle)
        return handle

    def plan(self, repeatable=False, for_any_lengths=False):
        """Phase one. As in real clients, the descriptors are gone before the work runs, unless it is to be repeated."""
        if not self._blocks:
            self.allocate()
        if is_legacy(self.operator):
            self.shapes, self._workspaces = legacy.execute_call(self), []
            return self
        size, self.executor = ctypes.c_uint64(), ctypes.c_void_p()
        with contextlib.ExitStack() as descriptors:
            passed = [self._passed(name, value, descriptors) for name, value in self.arguments.items()]
            library.phases(self.operator, for_any_lengths)[0](*passed, ctypes.byref(size), ctypes.byref(self.executor))
            if repeatable:
                library.set_repeatable(self.executor)
                self._cleanup.push(descriptors.pop_all())
                self._cleanup.callback(library.destroy_executor, self.executor)
        self.workspace_size = size.value
        self._workspaces = []
        return self

    def new_workspace(self, shift=0):
        block = self.block(shift + self.workspace_size)
        block.upload()
        self._workspaces.append((block, slice(GUARD + shift, GUARD + shift + self.workspace_size)))
        return block.address + shift

    def launch(self, workspace=None, size=None):
        if is_legacy(self.operator):
            return self
        if workspace is None and self.workspace_size > 0:
            workspace = self.new_workspace()
        library.phases(self.operator)[1](workspace, self.workspace_size if size is None else size, self.executor, None)
        return self

    def results(self):
        """Waits, and returns the outputs by name. Fails if any other byte has changed."""
        library.synchronize()
        found = {block: block.download() for block in self._blocks}
        outputs = {name: view.read(found[view.block]) for name, view in self.views.items() if view.is_output}
        for name, values in outputs.items():
            self.views[name].write(values)
        for block, used in self._workspaces:
            block.image[used] = found[block][used]
        for block, image in found.items():
            changed = np.flatnonzero(image != block.image) - GUARD
            assert changed.size == 0, f"bytes {changed} from {block.address:#x} changed, outside any output"
        return outputs

    def verify(self, ignoring=()):
        outputs = self.results()
        for name, found in outputs.items():
            wanted = self.views[name].array
            if name not in ignoring and (wrong := wanted.mismatches(found)).any():
                at = tuple(np.argwhere(wrong)[0])
                error = "exactly" if wanted.error is None else f"within {wanted.error[at]:.3g}"
                raise AssertionError(
                    f"{name}{list(at)} is {found[at]!r}, but should be {wanted.values[at]!r}, {error}; "
                    f"{wrong.sum()} of {wrong.size} elements are wrong"
                )
        return outputs

    def untouched(self):
        library.synchronize()
        return all(np.array_equal(block.download(), block.image) for block in self._blocks)

    def _inputs_and_outputs(self):
        views = {name: view for name, view in self.views.items() if view.array.values.size > 0}
        inputs = [name for name, view in views.items() if not view.is_output]
        outputs = [name for name, view in views.items() if view.is_output and view.array.before is None]
        return [(source, target) for source in inputs for target in outputs]

    def put_output_on_input(self, random):
        """Makes an output the very same view as an input. Returns whether there is such a pair."""

        def fits(source: Array, target: Array):
            repeats = any(n > 1 and s == 0 for n, s in zip(source.shape, source.values.strides, strict=True))
            return (source.shape, source.type) == (target.shape, target.type) and not repeats and not target.contiguous

        pairs = [(a, b) for a, b in self._inputs_and_outputs() if fits(self.views[a].array, self.views[b].array)]
        if pairs:
            source, target = random.choice(pairs)
            self.views[target].strides, self.views[target].offset = (
                self.views[source].strides,
                self.views[source].offset,
            )
            self.share_block(source, target)
        return bool(pairs)

    def put_output_across_input(self, random):
        """Makes an output start inside an input, or the reverse. Returns whether there is such a pair."""
        if pairs := self._inputs_and_outputs():
            first, second = random.sample(random.choice(pairs), 2)
            unit = stored_type(self.views[second].array.type).itemsize
            self.views[second].shift = random.choice([0, unit, random.randrange(self.views[first].end) // unit * unit])
            self.share_block(first, second)
        return bool(pairs)


def check(operator, arguments, place=dense):
    with Call(operator, arguments, place) as call:
        return call.plan().launch().verify()


def check_legacy(name, inputs, outputs, /, **attributes):
    """Runs any legacy operator and compares its Results. Returns the outputs, and their shapes as it left them.

    An input is an Array, on_host(Array), a list of integers for the host, or None. A Result is an input too.
    """
    parameters, arguments = legacy.by_position(inputs, outputs, attributes)
    with Call("Legacy" + name, arguments, parameters=parameters) as call:
        return list(call.plan().verify().values()), call.shapes
