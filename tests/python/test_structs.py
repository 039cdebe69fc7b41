"""Structured arrays, and dicts and tuples as struct values."""

from collections import namedtuple

import corners
import numpy as np
import pytest
from samples import lidar
from support import BOX, OnlyDLPack, assert_same, cloud, floats, named_tuple

INNER = np.dtype([("tag", "u1"), ("weights", "f2", 2)], align=True)
OUTER = np.dtype([("flag", "?"), ("inner", INNER, 2), ("scale", "f8"), ("grid", "i2", (2, 2))], align=True)
TIGHT = np.dtype([("tag", "u1"), ("value", "f4")])
FIELDS = (True, [(1, (0.5, 2)), (255, (-1, 3))], 0.1, [[1, 2], [3, -4]])
Outer = namedtuple("Outer", "flag inner scale grid")
Reversed = namedtuple("Reversed", "grid scale inner flag")
Backwards = namedtuple("Backwards", "weights tag")
RECORD = np.array(FIELDS, OUTER)
NAMED = dict(zip(OUTER.names or (), FIELDS, strict=True))


def test_a_struct_is_the_dtype_that_c_would_lay_out() -> None:
    assert np.dtype(corners.Outer) == OUTER
    assert np.dtype(corners.Tight) == TIGHT


@pytest.mark.parametrize(
    "value",
    [
        FIELDS,
        NAMED,
        {**NAMED, "inner": [{"tag": 1, "weights": floats(0.5, 2)}, [255, (-1, 3)]]},
        Outer(*FIELDS),
        Reversed(*FIELDS[::-1]),
        {**NAMED, "inner": [Backwards((0.5, 2), 1), Backwards((-1, 3), 255)]},
        RECORD[()],
    ],
)
def test_struct_values(value: object) -> None:
    assert_same(corners.spread(3, value, like=RECORD), np.repeat(RECORD, 3))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (1.0, "with_ is of type float, but must be a dict or a tuple of its fields"),
        (FIELDS[:3], "with_ has 3 fields, but must have 4"),
        ({**NAMED, "more": 1}, "with_ has 5 fields, but must have 4"),
        (named_tuple(flag=True, inner=FIELDS[1], size=1, grid=0), "with_ lacks the field 'scale' of Outer"),
        (
            {**NAMED, "inner": [(1, (0, 0)), (2, (0, 1e5))]},
            r"with_.inner\[1\].weights\[1\] is 100000.0, which f16 cannot hold",
        ),
        ({"flag": True}, "with_ lacks the field 'inner' of Outer"),
        ({**NAMED, "grid": 1}, "with_.grid is of type int, but must be a sequence"),
        ({**NAMED, "grid": [[1, 2], [3]]}, r"with_.grid\[1\] has 1 items, but must have 2"),
        (
            {**NAMED, "inner": [(1, (0, 0)), (256, (0, 0))]},
            r"with_.inner\[1\].tag is 256, which u8 cannot hold",
        ),
    ],
)
def test_wrong_struct_values(value: object, message: str) -> None:
    with pytest.raises(TypeError, match=message):
        corners.spread(1, value)


def test_a_record_gives_a_bf16_field_as_its_bits() -> None:
    three = 0x4040
    for gain in np.array((three, 1), corners.Gain)[()], (3, 1), {"scale": np.uint16(3), "shift": 1}:
        x = floats(1, 2)
        corners.amplify(x, gain)
        assert_same(x, floats(4, 7))


@pytest.mark.parametrize(
    "by",
    [(0, 2), {"tag": 0, "value": 2}, named_tuple(value=2, tag=0), np.array((0, 2), TIGHT)[()]],
)
def test_a_struct_value_stands_for_a_0d_array(by: object) -> None:
    assert_same(corners.weigh(np.array([(1, 0.5), (2, 4)], TIGHT)[::-1], by), floats(10, 2))


def test_structured_arrays_go_in_and_out() -> None:
    points, inside = cloud(lidar.Point, 200)
    assert_same(lidar.crop(points[::-1], BOX), inside[::-1])
    assert_same(np.asarray(corners.spread(2, FIELDS)), np.repeat(RECORD, 2))


def test_fields_must_agree_in_name_type_and_place() -> None:
    for dtype in (
        [("tag", "u1"), ("other", "f4")],
        [("tag", "u1"), ("value", "i4")],
        np.dtype(TIGHT.descr, align=True),
    ):
        with pytest.raises(TypeError, match=r"p has the dtype .*, but Tight is .*'value'"):
            corners.weigh(np.zeros(2, dtype), (0, 0))
    with pytest.raises(TypeError, match="p is Outer, but must be Tight"):
        corners.weigh(RECORD, (0, 0))


def test_dlpack_carries_structs_as_bytes() -> None:
    points, inside = cloud(lidar.Point, 200)
    as_bytes = points.view(np.uint8).reshape(-1, 16)
    assert_same(np.from_dlpack(lidar.crop(OnlyDLPack(as_bytes), BOX)), inside.view(np.uint8).reshape(-1, 16))
    for misfit in as_bytes[:, :15], as_bytes[:, ::-1], np.zeros((3, 20), np.uint8)[:, :16]:
        with pytest.raises(TypeError, match="p is u8, but must be Point"):
            lidar.crop(OnlyDLPack(misfit), BOX)
