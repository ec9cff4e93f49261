"""--flip and --rotate in every binary format, against NumPy, Pillow and pamflip."""

import io
import itertools
import os
import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

from png_parts import Image, chunk, chunks_of, opened, png, saved
from test_netpbm import needs_netpbm, noise, run
from test_png_metadata import PLACES, ImageOps, image_with
from test_safetensors import entry, file_of, files, random_array, safetensors


@dataclass(frozen=True)
class Orientation:
    options: list[str]
    of: Callable
    pamflip: str


ORIENTATIONS = {
    "same": Orientation(["--axes", "0,1"], lambda x: x, "-null"),
    "mirror": Orientation(["--axes", "0,1", "--flip", "1"], lambda x: x[:, ::-1], "-lr"),
    "upside down": Orientation(["--rotate", "180", "--flip", "-1"], lambda x: x[::-1], "-tb"),
    "half turn": Orientation(["--rotate", "180"], lambda x: np.rot90(x, 2), "-r180"),
    "transpose": Orientation([], lambda x: x.swapaxes(0, 1), "-xy"),
    "clockwise": Orientation(["--rotate", "90"], lambda x: np.rot90(x, -1), "-cw"),
    "anticlockwise": Orientation(["--rotate", "270"], np.rot90, "-ccw"),
    "transverse": Orientation(
        ["--flip", "0", "--flip", "1"],
        lambda x: x[::-1, ::-1].swapaxes(0, 1),
        "-xform=transpose,leftright,topbottom",
    ),
}
each_orientation = pytest.mark.parametrize("turn", ORIENTATIONS.values(), ids=ORIENTATIONS)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def listed(axes):
    return ",".join(map(str, axes))


def every_order_and_flip(rank):
    """Each as the options that ask for it, and the function that NumPy has for it."""
    for axes in itertools.permutations(range(rank)):
        for count in range(rank + 1):
            for flip in itertools.combinations(range(rank), count):
                options = ["--axes", listed(axes), *(["--flip", listed(flip)] if flip else [])]
                yield options, lambda x, axes=axes, flip=flip: np.flip(x.transpose(axes), flip)


def piped(contents, *options, **environment):
    command = [os.environ["CORNERTURN"], "transpose", "-", "-", *options]
    env = os.environ | environment
    return subprocess.run(command, input=contents, stdout=subprocess.PIPE, env=env).stdout


def packed(elements, bits, bit_order, word):
    """Rows of elements as rows of words, with zeros for padding."""
    shifts = np.arange(0, 8 * np.dtype(word).itemsize, bits, dtype=word)
    padding = [(0, 0)] * (elements.ndim - 1) + [(0, -elements.shape[-1] % len(shifts))]
    grouped = np.pad(elements, padding).astype(word).reshape(*elements.shape[:-1], -1, len(shifts))
    return (grouped << shifts[:: -1 if bit_order == "msb" else 1]).sum(-1, word)


@pytest.mark.parametrize("order", "CF")
def test_npy_in_every_order_and_flip(transposer, order):
    array = np.asarray(random_array("u2", (23, 31, 17)), order=order)
    for options, reference in every_order_and_flip(3):
        result = transposer("npy")(npy(array), *options, "--memory", "8K")
        assert result == npy(reference(array).copy()), options


@each_orientation
@pytest.mark.parametrize("memory", ["4K", "300K", "64M"])
def test_a_matrix_to_a_file_and_through_pipes(transposer, turn, memory):
    array = random_array("V3", (701, 503))
    expected, options = npy(turn.of(array).copy()), [*turn.options, "--memory", memory]
    assert transposer("npy")(npy(array), *options) == expected
    assert piped(npy(array), *options) == expected


@each_orientation
@pytest.mark.parametrize(
    ("bits", "bit_order", "word", "shape", "memory"),
    [
        (1, "msb", "u1", (1003, 701), "4K"),
        (1, "lsb", "u8", (2001, 4501), "64M"),
        (2, "msb", "u4", (16, 32), "1M"),
        (2, "lsb", "u1", (40_001, 3), "1M"),
        (4, "msb", "u2", (3, 300_001), "2M"),
    ],
    ids=str,
)
def test_packed_raw_files(transposer, turn, bits, bit_order, word, shape, memory):
    elements, packing = random_array("u1", shape) % 2**bits, (bits, bit_order, word)
    # The source's padding is all ones.
    source = (~packed(2**bits - 1 - elements, *packing)).tobytes()
    options = [*turn.options, "--shape", "{}x{}".format(*shape), f"--dtype=b{bits}"]
    options += ["--bit-order", bit_order, f"--word-bits={8 * int(word[1])}", "--memory", memory]
    expected = packed(turn.of(elements), *packing).tobytes()
    assert transposer("raw")(source, *options) == expected
    assert piped(source, *options) == expected


def test_a_pitched_stack_of_packed_matrices(transposer):
    bits = random_array("u1", (3, 4, 11, 21)) % 2
    source = np.pad(np.packbits(bits, -1), [(0, 0)] * 3 + [(0, 2)], constant_values=255)
    options = ["--shape=3x4x11x21", "--dtype=b1", "--bit-order=msb", "--pitch=5"]
    for axes, flip in itertools.product([(0, 1, 2, 3), (0, 1, 3, 2)], [(0,), (1, 2), (0, 1, 3)]):
        asked = ["--axes", listed(axes), "--flip", listed(flip)]
        expected = np.packbits(np.flip(bits.transpose(axes), flip), -1)
        assert transposer("raw")(source.tobytes(), *options, *asked) == expected.tobytes()


@each_orientation
def test_on_an_emulated_gpu(turn):
    array, bits = random_array("u2", (301, 203)), random_array("u1", (301, 1003)) % 2
    options, driver = [*turn.options, "--device=cuda", "--memory=64K"], os.environ["EMULATOR"]
    assert piped(npy(array), *options, LD_LIBRARY_PATH=driver) == npy(turn.of(array).copy())
    options += ["--shape=301x1003", "--dtype=b1", "--bit-order=msb"]
    result = piped(np.packbits(bits, 1).tobytes(), *options, LD_LIBRARY_PATH=driver)
    assert result == np.packbits(turn.of(bits), 1).tobytes()


@pytest.mark.parametrize("degrees", ["90", "180"])
def test_a_flip_stays_within_the_budget(peak_mib, tmp_path, degrees):
    source, target = tmp_path / "in.raw", tmp_path / "out.raw"
    source.write_bytes(bytes(60_000_000))
    bits = ["--shape=8x59999999", "--dtype=b1", "--bit-order=lsb"]
    for array in ["--shape=6000x10000", "--dtype=u8"], bits:
        options = [*array, "--rotate", degrees, "--memory=1M"]
        assert peak_mib("transpose", source, target, *options) < 33


def test_the_first_two_axes_are_rotated_with_a_note_unless_it_is_an_image(cornerturn, tmp_path):
    path = tmp_path / "a.npy"
    for shape, is_noted in [((5, 7, 3), False), ((3, 5, 7), True)]:
        np.save(path, array := random_array("u1", shape))
        done = cornerturn("transpose", path, path, "--rotate", "90")
        assert np.array_equal(np.load(path), np.rot90(array, -1))
        assert ("the first two axes were rotated" in done.stderr) == is_noted


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    ("options", "of_matrix", "step"),
    [
        (["--flip=0"], np.rot90, -1),
        (["--flip=1"], ORIENTATIONS["clockwise"].of, 1),
        (["--rotate=180"], np.flip, 1),
    ],
)
def test_npz_flips_a_vector_if_the_options_fit_it(transposer, save, options, of_matrix, step):
    arrays = {"m": random_array("i4", (30, 7)), "v": np.arange(5), "s": np.float32(2)}
    save(file := io.BytesIO(), **arrays)
    result = np.load(io.BytesIO(transposer("npz")(file.getvalue(), *options)))
    assert np.array_equal(result["m"], of_matrix(arrays["m"]))
    assert (result["v"].tolist(), result["s"]) == (list(range(5))[::step], 2)


@each_orientation
def test_safetensors(transposer, turn):
    shapes = {"w": (67, 130), "w.row": (1, 9), "bias": (5,)}
    tensors = {name: random_array("f2", shape) for name, shape in shapes.items()}
    expected = tensors | {name: turn.of(tensors[name]).copy() for name in ("w", "w.row")}
    result = transposer("safetensors")(files.save(tensors), "--tensor=w*", *turn.options)
    assert result == files.save(expected)


@pytest.mark.parametrize("shape", [(10,), (5, 6), (6, 5), (3, 4, 6)], ids=str)
def test_four_bit_tensors(cornerturn, tmp_path, shape):
    values, path = random_array("u1", shape) & 15, tmp_path / "a.safetensors"
    for options, reference in every_order_and_flip(len(shape)):
        data = packed(values.ravel(), 4, "lsb", "u1").tobytes()
        path.write_bytes(file_of({"w": entry("F4", shape, (0, len(data)))}, data))
        assert cornerturn("transpose", path, path, "--tensor=w", *options).returncode == 0
        [(_, tensor)] = safetensors.deserialize(path.read_bytes())
        assert tensor["shape"] == list(reference(values).shape)
        assert tensor["data"] == packed(reference(values).ravel(), 4, "lsb", "u1").tobytes()


@needs_netpbm
@each_orientation
@pytest.mark.parametrize(("kind", "maxval"), [("pbm", 255), ("pgm", 255), ("ppm", 65535)])
def test_netpbm_as_pamflip(transposer, tmp_path, turn, kind, maxval):
    image, transposed = noise(tmp_path, kind, 331, 177, maxval), transposer("pnm")
    expected = run("pamflip", turn.pamflip, stdin=image)
    assert transposed(image * 2, *turn.options) == expected * 2
    assert transposed(image, *turn.options, "--memory", "4K") == expected
    plain = transposed(run("pnmtoplainpnm", stdin=image), *turn.options)
    assert run("pamflip", "-null", stdin=plain) == expected


@needs_netpbm
@each_orientation
@pytest.mark.parametrize("kind", ["pgm", "ppm"])
def test_a_pfm_picture_is_turned_as_it_is_shown(transposer, tmp_path, turn, kind):
    image = noise(tmp_path, kind, 61, 47)
    expected = run("pamtopfm", stdin=run("pamflip", turn.pamflip, stdin=image))
    source = run("pamtopfm", stdin=image)
    assert transposer("pfm")(source, *turn.options, "--memory", "8K") == expected


@each_orientation
@pytest.mark.parametrize(("depth", "planes"), [(1, 1), (2, 1), (4, 1), (8, 1), (8, 3), (16, 3)])
def test_png(transposer, turn, depth, planes):
    samples = np.random.default_rng(depth).integers(0, 2**depth, (37, 251, planes))
    writer = png.Writer(251, 37, bitdepth=depth, greyscale=planes == 1, interlace=depth == 2)
    writer.write(file := io.BytesIO(), samples.reshape(37, -1).tolist())
    result = transposer("png")(file.getvalue(), *turn.options, "--memory", "4K")
    _, height, rows, _ = png.Reader(bytes=result).read()
    assert list(map(list, rows)) == turn.of(samples).reshape(height, -1).tolist()
    assert height == len(turn.of(samples))


@each_orientation
def test_the_frames_of_an_animation_move_on_its_canvas(transposer, turn):
    # Pillow stores only what changes, so the later frames have sizes and places of their own.
    frames = [random_array("u1", (30, 50, 3))]
    for box in [np.s_[10:14, 7:8], np.s_[20:, :9]]:
        frames.append(frames[-1].copy())
        frames[-1][box] ^= 0x55
    first, *others = map(Image.fromarray, frames)
    source = saved(first, save_all=True, append_images=others)
    result = opened(transposer("png")(source, *turn.options))
    for index, frame in enumerate(frames):
        result.seek(index)
        assert np.array_equal(np.array(result), turn.of(frame))


@each_orientation
@pytest.mark.parametrize("place", ["eXIf", "raw profile", "attribute"])
def test_a_viewer_shows_the_turn_of_what_it_showed(transposer, turn, place):
    def shown(image):
        return np.array(ImageOps.exif_transpose(opened(image)))

    for orientation in range(1, 9):
        source = image_with(PLACES[place](orientation))
        result = transposer("png")(source, *turn.options)
        assert np.array_equal(shown(result), turn.of(shown(source))), orientation


@each_orientation
def test_resolutions_and_places_follow_the_pixels(transposer, turn):
    # An image of 3 by 2 pixels, on a page of 10 by 7.
    page = np.pad(np.ones((2, 3)), [(1, 4), (5, 2)])
    given = [(b"pHYs", struct.pack(">IIB", 300, 72, 1)), (b"caNv", struct.pack(">4i", 10, 7, 5, 1))]
    source = image_with(*(chunk(*each) for each in given), PLACES["eXIf"](1))
    result, page = transposer("png")(source, *turn.options), turn.of(page)
    resolutions = (300, 72) if page.shape == (7, 10) else (72, 300)
    chunks, exif = dict(chunks_of(result)), opened(result).getexif()
    assert struct.unpack(">II", chunks[b"pHYs"][:8]) == (exif[0x11A], exif[0x11B]) == resolutions
    corner = np.argwhere(page)[0]
    assert struct.unpack(">4i", chunks[b"caNv"]) == (*page.shape[::-1], *corner[::-1])


BITS = ["--shape=2x2x8", "--dtype=b1", "--bit-order=msb"]


@pytest.mark.parametrize(
    ("name", "contents", "options", "cause"),
    [
        ("a.csv", b"a,b\n1,2\n", ["--flip=0"], "header and labels must stay first"),
        ("a.tsv", b"a\tb\n1\t2\n", ["--rotate=90"], "tsv format, and --rotate is for npy"),
        ("a.bed", b"\x6c\x1b\1\0", ["--flip=1"], "in the order of the .bim and .fam"),
        ("a.npy", npy(np.eye(2)), ["--rotate=90", "--axes=1,0"], "--rotate and --axes both give"),
        ("a.npy", npy(np.eye(2)), ["--rotate", "-90"], "possible values: 90, 180, 270"),
        ("a.npy", npy(np.eye(2)), ["--flip=1,-1"], "axis 1 is repeated"),
        ("a.npy", npy(np.ones(2)), ["--rotate=180"], "--rotate does not fit"),
        ("a.pgm", b"P5 1 1 255 a", ["--flip=2"], "--flip does not fit"),
        ("a.png", image_with(), ["--axes=1,0,2"], "has 2 axes, but the permutation names 3"),
        ("a.raw", b"abcd", [*BITS, "--rotate=90"], "packed matrices are in the last two"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(cornerturn, tmp_path, name, contents, options, cause):
    (path := tmp_path / name).write_bytes(contents)
    done = cornerturn("transpose", path, path, *options)
    assert done.returncode == 2
    assert cause in done.stderr
    assert path.read_bytes() == contents
