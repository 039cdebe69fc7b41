"""Makes a trial's call, through the wrapper and the typed function, and compares what comes back."""

import ctypes
import math
from collections.abc import Callable

import callers
import numpy as np
from arithmetic import UnspecifiedError
from elements import C128, F64, I64, U8, U64, Array, from_memory, stored, to_memory
from library import Library, MismatchError
from oracle import difference, expect, settled
from signature import Parameter, bound_lengths, capacities_of, has_attribute, op_of, parameters_of
from trials import GUARD, Trial, length_of

KG_ERR_SHAPE, KG_ERR_INDEX = 3, 6
FILLER = 0xA5


class Comparison:
    def __init__(self, library: Library, suffix: str, trial: Trial):
        self.library, self.suffix, self.trial = library, suffix, trial
        self.parameters = parameters_of(op_of(trial.spec))
        self.held: list[Array] = []
        library.device = 0 if has_attribute(trial.spec, "@cpu_only") else library.path_device

    def address(self, data: Array) -> int:
        self.held.append(data)
        return int(data.ctypes.data)

    def value(self, p: Parameter) -> Array:
        return to_memory(self.trial.types[p.name].read, self.trial.inputs.values[p.name])

    def wrapper_value(self, p: Parameter) -> Array:
        if p.type_name not in self.trial.inputs.types:
            return self.value(p)
        if callers.variable_value_type(self.trial.spec, p.type_name) == "double":
            return self.value(p).astype("d")
        t = {"i": I64, "u": U64, "f": F64, "c": C128}[self.trial.types[p.name].kind]
        layout = np.dtype({"names": ["dtype", "as"], "formats": ["u8", stored(t)], "itemsize": 24})
        return np.array((self.library.dtypes[t.name], self.value(p).item()), layout)

    def call_wrapper(self) -> None:
        library, trial = self.library, self.trial
        buffers = [library.upload(buffer) for buffer in trial.buffers]
        arrays = {
            name: library.wrap(v, buffers[v.buffer].data, self.suffix) for name, v in trial.views.items()
        }
        for p in self.parameters:
            if p.output and p.name not in arrays:
                resized = p.role == "resize" and trial.seed % 2
                arrays[p.name] = (
                    library.upload(np.zeros(4 ** (trial.seed % 7), "u1")) if resized else library.new()
                )
            elif self.may_stay_on_cpu(p) and trial.seed % 3 == 0:
                view = trial.views[p.name]
                arrays[p.name] = library.wrap(view, self.address(trial.buffers[view.buffer]), self.suffix)
                arrays[p.name].device = 0
        leading = [np.array(library.device, "i4")] * callers.needs_device(self.parameters)
        for name in callers.unsettled_variables(trial.spec):
            leading.append(np.array(library.dtypes[trial.inputs.types[name].name], "u8"))
        addresses = [
            self.address(self.wrapper_value(p)) if p.role == "value" else ctypes.addressof(arrays[p.name])
            for p in self.parameters
        ]
        status = library.call(f"call{self.suffix}", [*map(self.address, leading), *addresses])
        if not (status == KG_ERR_SHAPE and trial.may_refuse_count()):
            self.compare(status, lambda name: library.download(arrays[name], trial.types[name]))
        for number, buffer in enumerate(buffers):
            self.check_surroundings(number, library.download(buffer, U8))

    def may_stay_on_cpu(self, p: Parameter) -> bool:
        """A 0-d input may, if another array says where the call runs."""
        inputs = [self.trial.views[q.name].shape for q in self.parameters if q.role in ("input", "inout")]
        return p.role == "input" and not self.trial.views[p.name].shape and any(inputs)

    def check_surroundings(self, number: int, after: Array) -> None:
        before = self.trial.buffers[number]
        changed = (after != before.view("u1")).reshape(len(before), -1).any(axis=1)
        for p in self.parameters:
            if p.written and (view := self.trial.views.get(p.name)) and view.buffer == number:
                own = np.ndarray(view.shape, bool, changed, view.offset, view.strides)
                own[... if p.output or view.count is None else slice(view.count)] = False
        if changed.any():
            raise MismatchError(f"stray write: element {np.argmax(changed)} of buffer {number}")

    def call_typed(self) -> None:
        library, trial, capacities = self.library, self.trial, capacities_of(self.parameters)
        shapes, buffers = {}, {}
        for p in (p for p in self.parameters if p.role != "value"):
            t = trial.types[p.name]
            shape = (trial.expected.versions[p.name][0] if p.output else trial.inputs.values[p.name]).shape
            if p.axes and p.axes[0].text in capacities:
                shape = (length_of(capacities[p.axes[0].text], trial.inputs.lengths), *shape[1:])
            memory = np.full(math.prod(shape) * stored(t).itemsize + GUARD, FILLER, "u1")
            if not p.output:
                np.ndarray(shape, stored(t), memory)[...] = to_memory(t, trial.inputs.values[p.name])
            shapes[p.name], buffers[p.name] = shape, library.upload(memory)
        counts = {name: library.upload(np.array([-1], "i8")) for name in capacities}
        sizes = [math.prod(trial.inputs.batch)] * any(p.batched for p in self.parameters)
        sizes += [trial.inputs.lengths[name] for name in bound_lengths(self.parameters)]
        addresses = [
            self.address(self.value(p)) if p.role == "value" else buffers[p.name].data
            for p in self.parameters
        ]
        addresses += [self.address(np.array(size, "i8")) for size in sizes]
        function = (
            f"call{self.suffix}{callers.typed_name(trial.spec, trial.inputs.types, library.device > 0)}"
        )
        status = library.call(function, addresses + [count.data for count in counts.values()])

        def result(name: str) -> Array:
            memory = library.download(buffers[name], U8)
            if (memory[-GUARD:] != FILLER).any():
                raise MismatchError(f"stray write: past the end of {name}")
            data = np.ndarray(shapes[name], stored(trial.types[name]), memory)
            first = next((p.axes[0].text for p in self.parameters if p.name == name and p.axes), "")
            return data[: library.download(counts[first], U8).view("i8")[0]] if first in counts else data

        self.compare(status, result)

    def compare(self, status: int, result: Callable[[str], Array]) -> None:
        """An op need not report a bad read whose value it never uses."""
        trial, expected = self.trial, self.trial.expected
        if status == KG_ERR_INDEX and (expected.bad_index or expected.overflowed):
            return
        self.library.require(status)
        if expected.overflowed:
            raise MismatchError("an overflowing count was not reported")
        for name, versions in expected.versions.items():
            if not settled(versions):
                raise MismatchError("a bad index was not reported")
            got = from_memory(trial.types[name], result(name))
            for leans in (20, 100):  # errors can cancel in a few random evaluations, but hardly in so many
                if difference(got, versions) and len(versions) > 1:
                    versions = expect(trial.spec, trial.inputs, leans).versions[name]
            if fault := difference(got, versions):
                raise MismatchError(f"wrong value: {name}{fault}")


def first_fault(library: Library, suffix: str, trials: list[Trial]) -> str:
    """Describes the first trial that fails."""
    for trial in trials:
        comparison = Comparison(library, suffix, trial)
        for call in (comparison.call_wrapper, comparison.call_typed):
            try:
                call()
            except MismatchError as error:
                return f"{error}\nin {call.__name__}, {trial}"
            except UnspecifiedError:
                continue
            finally:
                library.free_all()
    return ""
