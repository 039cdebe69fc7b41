"""Reaches a compiled module and its runtime through kgen.h."""

import ctypes
from pathlib import Path

import numpy as np
from elements import I64, NUMBERS, U8, Array, Type, stored
from trials import View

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
        self.path_device = self.device = device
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

    def wrap(self, view: View, address: int, suffix: str) -> KgArray:
        """`address` is that of the view's buffer."""
        data = address + view.offset * stored(view.type).itemsize if all(view.shape) else None
        count = None if view.count is None else self.upload(np.array([view.count], stored(I64))).data
        dtype = self.dtypes[view.type.name + suffix * bool(view.type.fields)]
        return KgArray(
            data, dtype, self.device, len(view.shape), Axes(*view.shape), Axes(*view.strides), count
        )

    def call(self, name: str, addresses: list[int]) -> int:
        """Runs one of the functions that callers.py writes, and waits for it."""
        status = getattr(self.c, name)((ctypes.c_void_p * len(addresses))(*addresses))
        return int(status or self.c.kg_sync(NO_STREAM))

    def free_all(self) -> None:
        while self.owned:
            self.c.kg_free(ctypes.byref(self.owned.pop()), NO_STREAM)
