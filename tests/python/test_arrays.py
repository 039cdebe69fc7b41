"""Arrays that come in by the buffer protocol and DLPack, and kgen.Array going out by both."""

import array
import ctypes
import io
import sys
from typing import Any

import corners
import numpy as np
import pytest
import samples
from samples import basics
from support import OldDLPack, OnlyDLPack, assert_same, floats, versioned_tensor

Array = corners.kgen.Array
NUMBERS = ["?", "i1", "i2", "i4", "i8", "q", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("way_in", [np.asarray, memoryview, OnlyDLPack, OldDLPack])
def test_every_type_goes_in_and_out(dtype: str, way_in: Any) -> None:
    x = np.arange(24).reshape(2, 3, 4).astype(dtype)[::-1, :, ::2].transpose(2, 0, 1)
    copy = Array(way_in(x))
    for back in np.asarray(memoryview(copy)), np.from_dlpack(copy), np.from_dlpack(OldDLPack(copy)):
        assert_same(back, x)


@pytest.mark.parametrize("way_in", [memoryview, OnlyDLPack])
def test_outputs_are_written_in_place(way_in: Any) -> None:
    z = np.zeros(6, np.float32)
    out = way_in(z[::-2])
    assert corners.kgen_(floats(1, 2, 3), out=out) is out
    assert_same(z, floats(0, -3, 0, -2, 0, -1))


def test_buffers_of_the_standard_library() -> None:
    result = basics.axpy(2, array.array("d", [1, 2]), (ctypes.c_double * 2)(10, 20))
    assert memoryview(result).tolist() == [12, 24]
    assert memoryview(basics.convert(b"ab", dtype="f32")).tolist() == [97, 98]


def test_results_share_memory_both_ways_and_outlive_their_array() -> None:
    result = Array(floats(1, 2))
    by_buffer, by_dlpack = np.asarray(result), np.from_dlpack(result)
    corners.kgen_(result, out=result)
    del result
    Array(floats(8, 9))
    assert by_buffer.ctypes.data == by_dlpack.ctypes.data
    assert_same(by_dlpack, floats(-1, -2))


def test_capsules_give_their_reference_back() -> None:
    result, x = Array(floats(1)), floats(1)
    before = sys.getrefcount(result), sys.getrefcount(x)
    result.__dlpack__(), result.__dlpack__(max_version=(1, 3)), np.from_dlpack(result)
    basics.exp(OnlyDLPack(x)), basics.exp(OldDLPack(x))
    assert (sys.getrefcount(result), sys.getrefcount(x)) == before


def test_dlpack_copies_only_when_asked() -> None:
    result = Array(floats(1, 2))
    shared, copied = (result.__dlpack__(max_version=(1, 0), copy=copy) for copy in (False, True))
    assert versioned_tensor(shared).tensor.data == np.asarray(result).ctypes.data
    assert versioned_tensor(copied).tensor.data != versioned_tensor(shared).tensor.data
    assert (versioned_tensor(shared).flags, versioned_tensor(copied).flags) == (0, 2)
    with pytest.raises(BufferError, match=r"cannot go to DLPack's device \(2, 0\) without a copy"):
        result.__dlpack__(dl_device=(2, 0), copy=False)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 8])
def test_shapes_with_one_element_or_none(shape: tuple[int, ...]) -> None:
    x = np.ones(shape, np.float32)
    own = corners.kgen_(OnlyDLPack(x))
    for result in corners.kgen_(x), np.asarray(own), np.from_dlpack(own):
        assert_same(result, np.asarray(-x))


def test_attributes() -> None:
    result = Array(np.zeros((2, 3), np.int16))
    assert (result.shape, result.room, len(result), result.count) == ((2, 3), (2, 3), 2, None)
    assert (result.dtype, result.device, result.__dlpack_device__()) == ("i16", "cpu", (1, 0))
    assert repr(result) == "<kgen.Array of i16, shape (2, 3), on cpu>"


def test_plain_bytes_need_a_row_major_array() -> None:
    x, file = np.arange(6, dtype=np.float32).reshape(2, 3), io.BytesIO()
    file.write(Array(x))
    assert file.getvalue() == x.tobytes()
    with pytest.raises(BufferError, match="not contiguous"):
        file.write(corners.kgen_(OnlyDLPack(x.T)))


def test_one_extension_takes_the_arrays_of_another() -> None:
    result = basics.axpy(2, Array(floats(1, 2)), 1)
    assert isinstance(result, samples.kgen.Array)
    assert_same(np.asarray(corners.kgen_(result)), floats(-3, -5))


def test_bf16_stays_a_kgen_array_unless_numpy_has_it() -> None:
    halves = corners.narrow(OnlyDLPack(floats(1, -2)))
    capsule = halves.__dlpack__(max_version=(1, 0))
    tensor = versioned_tensor(capsule).tensor
    assert (tensor.code, tensor.bits) == (4, 16)
    assert list((ctypes.c_uint16 * 2).from_address(tensor.data)) == [0x3F80, 0xC000]
    assert isinstance(corners.narrow(floats(1)), np.ndarray if "ml_dtypes" in sys.modules else Array)


def read_only(x: np.ndarray) -> np.ndarray:
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "out",
    [
        memoryview(bytes(4)).cast("f"),
        OnlyDLPack(read_only(floats(0))),
        OnlyDLPack(floats(0), lambda managed: setattr(managed, "flags", 2)),
        OldDLPack(floats(0)),
    ],
    ids=["buffer", "flag", "copy", "no version"],
)
def test_what_may_not_be_written_is_only_an_input(out: object) -> None:
    assert_same(np.asarray(basics.exp(out)), floats(1))
    with pytest.raises(ValueError, match="y is read-only"):
        basics.exp(floats(1), out=out)


def altered(field: str, value: object) -> OnlyDLPack:
    def alter(managed: Any) -> None:
        setattr(managed if field == "version" else managed.tensor, field, value)

    return OnlyDLPack(floats(1, 2), alter)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (
            np.zeros(2, np.dtype("f4").newbyteorder()),
            TypeError,
            "x has the dtype .f4, which is no element type",
        ),
        (memoryview(np.zeros(2, np.dtype("f4").newbyteorder())), TypeError, "x has the buffer format '.f'"),
        (np.array(["a"]), TypeError, "which is no element type"),
        (np.zeros(2, "u1,f4")["f1"], ValueError, "stride of 5 bytes, which is no whole number of f32"),
        (np.zeros(9, np.uint8)[1:].view(np.float32), ValueError, "must be aligned to 4 bytes"),
        (np.zeros((1,) * 9, np.float32), ValueError, "x has 9 axes, but the limit is 8"),
        (OnlyDLPack(np.array(["a"])), TypeError, "x cannot be shared: "),
        (altered("lanes", 4), TypeError, "which is no element type"),
        (
            altered("device", (10, 0)),
            ValueError,
            r"device \(10, 0\), which is neither the CPU nor a CUDA GPU",
        ),
        (altered("version", (2, 0)), TypeError, "a tensor of DLPack 2, but kgen knows DLPack 1"),
    ],
)
def test_arrays_that_cannot_be_viewed(x: object, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        basics.exp(x)


def test_a_tensor_may_have_an_offset_and_no_strides() -> None:
    def alter(managed: Any) -> None:
        managed.tensor.data -= 8
        managed.tensor.byte_offset, managed.tensor.strides = 8, None

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same(np.asarray(Array(OnlyDLPack(x, alter))), x)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_a_0d_array_is_a_number(dtype: str) -> None:
    """53 is the digit 5 in ASCII, which is what int() makes of a plain buffer."""
    for wanted in (np.array(number).astype(dtype) for number in (53, -2, 0)):
        got, item = Array(wanted), wanted.item()
        assert repr(got.item()) == repr(item)
        assert (complex(got), bool(got)) == (complex(item), bool(item))
        assert (got == item, got != item) == (True, False)
        if wanted.dtype.kind != "c":
            assert (int(got), float(got), got < 1, got >= got) == (int(item), float(item), item < 1, True)


def test_a_0d_array_serves_as_a_value_or_an_index() -> None:
    two, half = Array(np.array(2)), Array(np.array(0.5))
    assert_same(np.asarray(corners.ramp(two, half, dtype="f32")), floats(0, 0.5))
    assert "abc"[two] == "c"
    assert corners.narrow(Array(np.array(1.5, np.float32))).item() == 1.5
    with pytest.raises(TypeError, match="is not an integer"):
        "abc"[half]


@pytest.mark.parametrize("convert", [int, float, complex, bool, Array.item])
def test_other_arrays_are_no_numbers(convert: Any) -> None:
    for other in Array(b"12"), Array(np.zeros((), corners.Tight)):
        with pytest.raises(TypeError, match="is not a single number"):
            convert(other)
