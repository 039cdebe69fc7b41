"""Calls a compiled module through kgen.h, and compares what comes back with what a trial expects."""

import ctypes
from pathlib import Path

import numpy as np
from arithmetic import UnspecifiedError
from elements import I64, NUMBERS, U8, Array, Type, from_memory, stored, to_memory
from oracle import Parameter, difference, expect, settled
from trials import Trial, View

KG_ERR_INDEX = 6
NO_STREAM = ctypes.c_void_p()
Axes = ctypes.c_int64 * 8


class KgArray(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_uint64),
        ("device", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("shape", Axes),
        ("strides", Axes),
        ("count", ctypes.c_void_p),
        ("owner", ctypes.c_void_p),
    )


class MismatchError(Exception):
    """kgen did not do what the language says."""


class Library:
    def __init__(self, path: Path, device: int, struct_dtypes: dict[str, int]):
        self.c = ctypes.CDLL(str(path))
        self.c.kg_error.restype = ctypes.c_char_p
        self.device = device
        self.dtypes = {name: 0x100 + k for k, name in enumerate(NUMBERS)} | struct_dtypes
        self.owned: list[KgArray] = []

    def require(self, status: int) -> None:
        if status:
            raise MismatchError(f"status {status}: {self.c.kg_error().decode()}")

    def new(self) -> KgArray:
        self.owned.append(KgArray())
        return self.owned[-1]

    def upload(self, data: Array) -> KgArray:
        host = KgArray(data.ctypes.data, self.dtypes[U8.name], 0, 1, Axes(data.nbytes), Axes(1))
        result = self.new()
        self.require(self.c.kg_to(ctypes.byref(host), self.device, ctypes.byref(result), NO_STREAM))
        return result

    def download(self, array: KgArray, t: Type) -> Array:
        host = self.new()
        self.require(self.c.kg_to(ctypes.byref(array), 0, ctypes.byref(host), NO_STREAM))
        shape, size = tuple(host.shape[: host.ndim]), stored(t).itemsize
        content = bytearray(ctypes.string_at(host.data, size * int(np.prod(shape)))) if all(shape) else None
        return np.ndarray(shape, stored(t), content, 0, tuple(size * s for s in host.strides[: host.ndim]))

    def wrap(self, view: View, buffers: list[KgArray], suffix: str) -> KgArray:
        data = buffers[view.buffer].data + view.offset * stored(view.type).itemsize
        data = data if all(view.shape) else None
        count = None if view.count is None else self.upload(np.array([view.count], stored(I64))).data
        dtype = self.dtypes[view.type.name + suffix * bool(view.type.fields)]
        return KgArray(
            data, dtype, self.device, len(view.shape), Axes(*view.shape), Axes(*view.strides), count
        )

    def check(self, suffix: str, parameters: list[Parameter], trial: Trial) -> None:
        buffers = [self.upload(buffer) for buffer in trial.buffers]
        arrays = {name: self.wrap(view, buffers, suffix) for name, view in trial.views.items()}
        arrays |= {p.name: self.new() for p in parameters if p.output and p.name not in arrays}
        values = {
            p.name: to_memory(trial.types[p.name], trial.inputs.values[p.name])
            for p in parameters
            if p.role == "value"
        }
        addresses = [
            values[p.name].ctypes.data if p.name in values else ctypes.addressof(arrays[p.name])
            for p in parameters
        ]
        status = getattr(self.c, f"call{suffix}")(self.device, (ctypes.c_void_p * len(addresses))(*addresses))
        status = status or self.c.kg_sync(NO_STREAM)
        if not (status == KG_ERR_INDEX and trial.expected.bad_index):
            self.require(status)
            self.compare(arrays, trial)
        self.check_surroundings(parameters, trial, buffers)

    def compare(self, arrays: dict[str, KgArray], trial: Trial) -> None:
        """An op need not report a bad read whose value it never uses."""
        for name, versions in trial.expected.versions.items():
            if not settled(versions):
                raise MismatchError("a bad index was not reported")
            t = trial.types[name]
            got = from_memory(t, self.download(arrays[name], t))
            if difference(got, versions) and len(versions) > 1:
                # Errors can cancel in a few evaluations, but hardly in so many.
                versions = expect(trial.spec, trial.inputs, random_leans=20).versions[name]
            if fault := difference(got, versions):
                raise MismatchError(f"wrong value: {name}{fault}")

    def check_surroundings(self, parameters: list[Parameter], trial: Trial, buffers: list[KgArray]) -> None:
        for number, before in enumerate(trial.buffers):
            changed = self.download(buffers[number], U8) != before.view("u1")
            changed = changed.reshape(len(before), -1).any(axis=1)
            for p in parameters:
                if p.written and (view := trial.views.get(p.name)) and view.buffer == number:
                    own = np.ndarray(view.shape, bool, changed, view.offset, view.strides)
                    own[... if p.output or view.count is None else slice(view.count)] = False
            if changed.any():
                raise MismatchError(f"stray write: element {np.argmax(changed)} of buffer {number}")

    def fault(self, suffix: str, parameters: list[Parameter], trials: list[Trial]) -> str:
        """Describes the first trial that fails."""
        for trial in trials:
            try:
                self.check(suffix, parameters, trial)
            except MismatchError as error:
                return f"{error}\n{trial}"
            except UnspecifiedError:
                continue
            finally:
                while self.owned:
                    self.c.kg_free(ctypes.byref(self.owned.pop()), NO_STREAM)
        return ""
