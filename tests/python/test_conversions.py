"""`dtype`, `scale`, `offset` and `conj` in every library, against NumPy and ml_dtypes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cornerturn as ct
from backends import assert_same
from conversions import converted
from numeric import COMPLEX, REAL, assert_same_numbers, numbers
from test_package import python


def every_value(dtype):
    """All of an 8- or 16-bit type, and a sample of a wider one."""
    width = np.dtype(dtype).itemsize
    if width > 2:
        return numbers((256, 256), dtype)
    return np.arange(65536).astype(f"u{width}").view(dtype).reshape(256, 256)


@pytest.mark.parametrize("source", REAL + COMPLEX)
def test_every_value_into_every_type(library, source):
    array = every_value(source)
    for target in filter(library.has_dtype, REAL if source in REAL else COMPLEX):
        if library.has_dtype(source):
            result = ct.transpose(library.put(array), dtype=target)
            assert_same_numbers(library.get(result), converted(array.T, target))


@pytest.mark.parametrize(
    ("source", "values", "options", "expected"),
    [
        ("f4", [0.5, 1.5, 2.5, -1, 300, np.nan], {"dtype": "uint8"}, [0, 2, 2, 0, 255, 0]),
        ("f4", [3e9, -3e9], {"dtype": "int32"}, [2147483647, -2147483648]),
        ("f4", [1 + 2**-8, 1 + 3 * 2**-8, 2**-133], {"dtype": "bfloat16"}, [1, 1 + 2**-6, 2**-133]),
        ("f4", [65519, 65520], {"dtype": "float16"}, [65504, np.inf]),
        ("f4", [464, 1e9, -np.inf], {"dtype": "float8_e4m3fn"}, [448, 448, -448]),
        ("f8", [1 + 2**-11 + 2**-40], {"dtype": "float16"}, [1 + 2**-10]),
        ("f8", [1 + 2**-8 + 2**-40], {"dtype": "bfloat16"}, [1 + 2**-7]),
        ("f4", [1 + 2**-12], {"scale": 1 + 2**-12, "offset": -1}, [2**-11]),
        ("f4", [-0.0, 2**-149], {"scale": 2}, [-0.0, 2**-148]),
        ("f4", [2**100], {"scale": 2**-140}, [2**-40]),
        ("c8", [1 + 2j], {"scale": 3j, "conj": True}, [6 + 3j]),
    ],
)
def test_known_answers(library, source, values, options, expected):
    target = options.get("dtype", source)
    if library.has_dtype(target):
        result = ct.transpose(library.put(np.array([values] * 70, source)), **options)
        assert_same(library.get(result), np.array([expected] * 70, target).T)


@st.composite
def calls(draw):
    """An array's shape and type, and the arguments of a conversion."""
    shape = draw(st.lists(st.sampled_from([0, 1, 2, 3, 3, 5, 17, 40]), max_size=4))
    axes = draw(st.permutations(range(len(shape))))
    types = st.sampled_from(draw(st.sampled_from([REAL, REAL, REAL, COMPLEX])))
    source, flip = draw(types), tuple(axis for axis in range(len(shape)) if draw(st.booleans()))
    options = {"flip": flip, "dtype": draw(st.none() | types), "conj": draw(st.booleans())}
    if source in COMPLEX:
        return (
            shape,
            source,
            axes,
            options | {"scale": draw(st.sampled_from([None, 0.3, 2 - 0.7j]))},
        )
    sides = [shape[axis] for axis in axes][draw(st.integers(0, len(shape))) :]
    along = sides[:1] + [1] * (len(sides) - 1)
    for seed, name in enumerate(["scale", "offset"]):
        values = np.random.default_rng(seed).normal(size=along) * 3
        options[name] = draw(st.sampled_from([None, 0.3, 7, values, np.asarray(values, "f4")]))
    return shape, source, axes, options


def expected_of(array, axes, flip, **options):
    return converted(np.flip(array.transpose(axes), flip), **options)


@given(calls(), st.booleans())
def test_any_axes_flips_and_channels(library, call, on_device):
    shape, source, axes, options = call
    if library.has_dtype(source) and library.has_dtype(options["dtype"] or source):
        array = numbers(shape, source)
        arrays = {name: one for name, one in options.items() if isinstance(one, np.ndarray)}
        moved = {name: library.put(one) for name, one in arrays.items() if on_device}
        result = ct.transpose(library.put(array), axes, **options | moved)
        assert library.is_contiguous(result)
        assert_same_numbers(library.get(result), expected_of(array, axes, **options))


@given(calls(), st.data())
def test_strided_and_big_endian_into_a_strided_out(call, data):
    shape, source, axes, options = call

    def view(shape, dtype):
        steps = [data.draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
        whole = numbers([side * abs(step) for side, step in zip(shape, steps, strict=True)], dtype)
        return whole[(*(slice(None, None, step) for step in steps), ...)]

    x = view(shape, source)
    expected = expected_of(x, axes, **options)
    if x.dtype.kind in "iufc" and x.itemsize > 1 and data.draw(st.booleans()):
        x, options["dtype"] = x.astype(x.dtype.newbyteorder(">")), expected.dtype
    out = view(expected.shape, expected.dtype)
    assert ct.transpose(x, axes, out=out, **options) is out
    assert_same_numbers(out, expected)


def test_a_large_image_to_normalised_planes(library):
    image, channel = numbers((600, 800, 3), "u1"), (slice(None), None, None)
    scale, offset = np.array([0.017, 0.018, 0.019])[channel], [[[-2.1]], [[-2.0]], [[-1.8]]]
    options = {"flip": 0, "dtype": "float32", "scale": scale, "offset": offset}
    result = ct.transpose(library.put(image), (2, 0, 1), **options)
    assert_same(library.get(result), expected_of(image, (2, 0, 1), **options))


@pytest.mark.parametrize("dtype", ["bool", "float16", "int32", "int64"])
def test_a_scale_of_another_type_with_gaps(library, dtype):
    array, scale = numbers((40, 30), "i4"), (np.arange(80) * 1001 % 67).astype(dtype)
    result = ct.transpose(library.put(array), dtype="float64", scale=library.put(scale)[::2])
    assert_same(library.get(result), converted(array.T, "float64", scale[::2]))


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool", ">f4", "S3"])
def test_the_same_dtype_moves_bytes(dtype):
    array = np.full((3, 48), 0xFF, "u1").view(dtype)
    assert_same(ct.transpose(array, dtype=dtype, conj=True), array.T)
    assert ct.explain(array, dtype=dtype) == ct.explain(array)


def test_a_big_endian_array_that_is_only_scaled_becomes_native():
    assert_same(ct.transpose(np.array([[1, 2]], ">i2"), scale=3), np.array([[3], [6]], "i2"))
    with pytest.raises(TypeError, match="cannot give big-endian numbers; use 'float32'"):
        ct.transpose(np.ones((2, 2), "f4"), dtype=">f4")


def test_explain(library):
    x = library.put(np.zeros((48, 64, 3), "u1"))
    plan = ct.explain(x, (2, 0, 1), dtype="float16", scale=np.ones((3, 1, 1)))
    assert "uint8 to float16, scaled by channel" in plan


REFUSED = [
    ("int64", {"dtype": "float32"}, TypeError, "cannot convert int64 to float32: uint8, int8"),
    ("float32", {"dtype": "bool"}, TypeError, "cannot convert float32 to bool.*complex128"),
    ("complex64", {"dtype": "float32"}, TypeError, "cannot convert complex64 to float32"),
    ("float32", {"dtype": "complex64"}, TypeError, "cannot convert float32 to complex64"),
    ("int64", {"scale": 2}, TypeError, "cannot convert int64 to int64"),
    ("float32", {"dtype": "f32"}, TypeError, "'f32', which is no dtype"),
    ("float32", {"scale": 1j}, TypeError, "must be real"),
    ("float32", {"offset": "1"}, TypeError, "offset must be a number"),
    ("complex64", {"offset": 1}, ValueError, "no offset"),
    ("complex64", {"scale": np.ones(4)}, ValueError, "one scale for the whole array"),
    ("float32", {"scale": np.ones((6, 4))}, ValueError, "only one axis"),
    ("float32", {"scale": np.ones(4), "offset": np.ones((6, 1))}, ValueError, "share one axis"),
    ("float32", {"scale": np.ones(5)}, ValueError, r"\(5,\), which does not broadcast.*\(6, 4\)$"),
    ("float32", {"offset": np.ones(6)}, ValueError, r"for axis 0, index it with \[:, None\]"),
    ("float32", {"scale": np.ones((1, 1, 1))}, ValueError, "does not broadcast"),
]


@pytest.mark.parametrize(("source", "options", "error", "cause"), REFUSED)
def test_refusals(library, source, options, error, cause):
    with pytest.raises(error, match=cause):
        ct.transpose(library.put(np.ones((4, 6), source)), **options)


@pytest.mark.parametrize(
    "options", [{}, {"dtype": "float32"}, {"scale": 2}, {"dtype": "float16", "scale": np.ones(5)}]
)
def test_out_never_asks_for_a_conversion_and_is_left_alone(mutable, options):
    out = mutable.put(before := numbers((6, 4), "f2"))
    with pytest.raises((TypeError, ValueError), match=r"out has the dtype|does not broadcast"):
        ct.transpose(mutable.put(np.ones((4, 6), "u1")), out=out, **options)
    assert_same(mutable.get(out), before)


def test_separate_blocks_of_one_matrix(mutable):
    x = mutable.put(array := numbers((300, 700), "i2"))
    ct.transpose(x[:200, :300], out=x[:, 300:500])
    ct.transpose(x[:200, :300], scale=0.5, out=x[:, 500:])
    array[:, 300:500], array[:, 500:] = (
        array[:200, :300].T,
        converted(array[:200, :300].T, scale=0.5),
    )
    assert_same(mutable.get(x), array)


@pytest.mark.parametrize(
    ("prelude", "printed"),
    [("", "bfloat16"), ("sys.modules['ml_dtypes'] = None", "NumPy has no bfloat16 of its own")],
)
def test_ml_dtypes_is_imported_when_it_is_needed(prelude, printed):
    script = f"""
        import sys, numpy, cornerturn
        {prelude}
        try:
            print(cornerturn.transpose(numpy.eye(2), dtype="bfloat16").dtype)
        except TypeError as error:
            print(error)"""
    assert python("-c", script).stdout.startswith(printed)
