"""Images that Pillow, pypng and libpng write, transposed by the binary and read back by them."""

import io
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest

from png_parts import (
    SIGNATURE,
    Image,
    chunk,
    chunks_of,
    damaged,
    file_of,
    header,
    opened,
    pixels,
    png,
    saved,
)

PLANES = {"grey": 1, "palette": 1, "grey+alpha": 2, "rgb": 3, "rgba": 4}
KINDS = [
    *[("grey", depth) for depth in (1, 2, 4, 8, 16)],
    *[("palette", depth) for depth in (1, 2, 4, 8)],
    *[(colour, depth) for colour in ("grey+alpha", "rgb", "rgba") for depth in (8, 16)],
]


def assert_same_to_pillow(source, result):
    expected, result = opened(source).transpose(Image.Transpose.TRANSPOSE), opened(result)
    assert (result.mode, result.size) == (expected.mode, expected.size)
    assert result.tobytes() == expected.tobytes()


@pytest.fixture
def transposed(transposer):
    return transposer("png")


@pytest.mark.parametrize("interlace", [False, True], ids=["rows", "interlaced"])
@pytest.mark.parametrize(("colour", "depth"), KINDS)
def test_every_depth_and_colour_type(transposed, colour, depth, interlace):
    rng = np.random.default_rng(depth)
    if colour == "palette":
        options = {"palette": rng.integers(0, 256, (2**depth, 4)).tolist()}
    else:
        options = {"greyscale": "grey" in colour, "alpha": PLANES[colour] % 2 == 0}
    # The small sizes leave some of the seven passes empty.
    for width, height in [(1, 1), (2, 5), (9, 3), (37, 21)]:
        samples = rng.integers(0, 2**depth, (height, width, PLANES[colour]))
        file = io.BytesIO()
        writer = png.Writer(width, height, bitdepth=depth, interlace=interlace, **options)
        writer.write(file, samples.reshape(height, -1).tolist())
        *_, before = png.Reader(bytes=file.getvalue()).read()
        *_, rows, after = png.Reader(bytes=transposed(file.getvalue())).read()
        assert list(map(list, rows)) == samples.swapaxes(0, 1).reshape(width, -1).tolist()
        assert after == before | {"size": (height, width), "interlace": 0}


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA", "I;16"])
def test_pillow(transposed, mode):
    picture = Image.effect_mandelbrot((301, 203), (-2, -1, 1, 1), 100)
    source = saved(picture.convert(mode))
    result = transposed(source)
    assert_same_to_pillow(source, result)
    assert len(result) < 1.25 * len(saved(opened(result)))


@pytest.mark.skipif(not shutil.which("pnmtopng"), reason="netpbm is not installed")
@pytest.mark.parametrize("name", ["nofilter", "sub", "up", "avg", "paeth"])
@pytest.mark.parametrize("interlace", [[], ["-interlace"]], ids=["rows", "interlaced"])
def test_every_filter_of_libpng_on_rows_longer_than_a_piece(transposed, name, interlace):
    def run(*command, stdin):
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

    samples = np.random.default_rng(1).integers(0, 4, (4, 40_003, 3)).astype(">u2")
    source = b"P6\n40003 4\n65535\n" + samples.tobytes()
    image = run("pnmtopng", "-force", "-compression=1", f"-{name}", *interlace, stdin=source)
    result = transposed(image, "--memory", "1M")
    assert (
        run("pngtopam", stdin=result) == b"P6\n4 40003\n65535\n" + samples.swapaxes(0, 1).tobytes()
    )


@pytest.mark.parametrize(
    ("mode", "size"),
    [("RGB", (1501, 1003)), ("1", (6001, 5003)), ("RGBA", (300_001, 3)), ("RGBA", (3, 300_001))],
)
def test_a_small_budget(transposed, mode, size):
    tile = np.random.default_rng(1).bytes(10_007)
    data = tile * (4 * size[0] * size[1] // (32 if mode == "1" else 1) // len(tile) + 2)
    source = saved(Image.frombytes(mode, size, data), compress_level=1)
    assert_same_to_pillow(source, transposed(source, "--memory", "1M"))


# With their filter bytes, 1024 rows of 1023 bytes are whole blocks of the compressor.
@pytest.mark.parametrize("width", [1024, 1025])
def test_the_output_is_the_same_on_any_number_of_threads(transposed, width):
    shades = np.random.default_rng(1).integers(0, 256, (1023, width), np.uint8)
    shades[:, 300:] //= 128
    source = saved(Image.fromarray(shades), compress_level=1)
    result = transposed(source, "--threads", "2")
    assert_same_to_pillow(source, result)
    data = b"".join(data for kind, data in chunks_of(result) if kind == b"IDAT")
    assert len(zlib.decompress(data)) == 1024 * width
    assert transposed(source, "--threads", "1") == result


@pytest.mark.parametrize("shape", [(3, 12_000_000), (12_000_000, 3)], ids=["wide", "tall"])
def test_rows_longer_than_the_budget_and_its_allowance(peak_mib, tmp_path, shape):
    height, width = shape
    # Each byte is one more than the byte above it. A row of RGBA has 46 MiB if it is long.
    rows = (b"\2" + b"\1" * 4 * width) * height
    (tmp_path / "in.png").write_bytes(file_of(header(width, height, colour=6), pixels(rows)))
    assert peak_mib("transpose", tmp_path / "in.png", tmp_path / "out.png", "--memory", "1M") < 33
    data = [
        data for kind, data in chunks_of((tmp_path / "out.png").read_bytes()) if kind == b"IDAT"
    ]
    result = np.frombuffer(zlib.decompress(b"".join(data)), np.uint8).reshape(width, -1)
    if width > height:
        assert result[0].tolist() == [2] + [1] * 4 + [2] * 4 + [3] * 4
        assert (result[1:, 0] == 2).all()
        assert not result[1:, 1:].any()
    else:
        assert (result == 1).all()


@pytest.mark.parametrize("default_image", [False, True])
@pytest.mark.parametrize(("disposal", "blend"), [(0, 0), (1, 1), (2, 0)])
def test_an_animation(transposed, default_image, disposal, blend):
    # Pillow stores only what changes, so the later frames have sizes and places of their own.
    frames = [np.random.default_rng(1).integers(0, 256, (300, 500, 4), np.uint8)]
    for box in [np.s_[10:40, 70:71], np.s_[1:299, 3:500], np.s_[200:, :9]]:
        frames.append(frames[-1].copy())
        frames[-1][box] ^= 0x55
    first, *others = map(Image.fromarray, frames)
    options = {"default_image": default_image, "disposal": disposal, "blend": blend, "loop": 3}
    source = saved(first, save_all=True, append_images=others, duration=70, **options)
    before, after = opened(source), opened(transposed(source))
    assert after.n_frames == before.n_frames == 4
    for index in range(4):
        before.seek(index)
        after.seek(index)
        assert np.array_equal(np.array(after), np.array(before).swapaxes(0, 1))
        assert after.info | {"bbox": None} == before.info | {"bbox": None}


@pytest.mark.parametrize("rest", [bytes(1), bytes(300_000), b"PK\3\4 an archive", SIGNATURE])
def test_what_follows_the_image_is_kept(transposed, rest):
    source = file_of(header(), pixels())
    assert transposed(source + rest) == transposed(source) + rest


def test_unused_bytes_may_follow_the_compressed_data(transposed):
    padded = file_of(header(), chunk(b"IDAT", zlib.compress(b"\0ab") + bytes(9)))
    assert transposed(padded) == transposed(file_of(header(), pixels()))


def test_image_data_may_be_cut_anywhere(transposed):
    pieces = [chunk(b"IDAT", bytes([byte])) + chunk(b"IDAT") for byte in zlib.compress(b"\0ab")]
    source = file_of(header(), *pieces)
    assert np.array(opened(transposed(source))).tolist() == [[97], [98]]


def test_info(cornerturn, tmp_path):
    (tmp_path / "image").write_bytes(saved(Image.new("RGBA", (30, 20))))
    report = cornerturn("info", tmp_path / "image").stdout
    assert all(fact in report for fact in ("png", "20x30", "30x20", "8-bit RGBA"))


def frame(number, width=2):
    return chunk(b"fcTL", struct.pack(">5I2H2B", number, width, 1, 0, 0, 1, 1, 0, 0))


ANIMATED = [header(), chunk(b"acTL", struct.pack(">II", 2, 0)), frame(0), pixels()]
SECOND = chunk(b"fdAT", struct.pack(">I", 2) + zlib.compress(b"\0cd"))
REFUSED = [
    (b"\xff\xd8\xff\xe0 a JPEG", "does not start as a PNG"),
    (file_of(header(width=0), pixels()), "Invalid image dimensions"),
    (file_of(header(width=2**31), pixels()), "a side must be"),
    (file_of(header(depth=4, colour=2), pixels()), "color/depth combination"),
    (file_of(header(interlace=2), pixels()), "interlace method 2"),
    (file_of(header(50_000, 50_000), pixels()), "bytes of compressed data cannot hold"),
    (file_of(header(2**31 - 1, 2**31 - 1, 16, 6), pixels()), "the limit is 64 GiB"),
    (file_of(pixels()), "IDAT chunk appeared before IHDR"),
    (file_of(chunk(b"CgBI", bytes(4)), header(), pixels()), "CgBI"),
    (file_of(header(), chunk(b"NEWS"), pixels()), "at byte 33: Unrecognized critical chunk: NEWS"),
    (file_of(header(), header(), pixels()), "IHDR must appear at most once"),
    (file_of(header()), "no IDAT"),
    (file_of(header(colour=3), pixels()), "no PLTE"),
    (file_of(header(), pixels(), chunk(b"tEXt", b"a\0b"), pixels()), "restart of IDAT"),
    (file_of(header(), chunk(b"eXIf", bytes(5 << 20)), pixels()), "the limit is 4194304"),
    (file_of(header(), chunk(b"a\0\0\0"), pixels()), "no chunk starts at byte 33"),
    (file_of(damaged(header()), pixels()), "IHDR chunk at byte 8 is damaged: CRC"),
    (file_of(header(), damaged(pixels())), "IDAT chunk at byte 33 is damaged: CRC"),
    (file_of(header(), chunk(b"IDAT", damaged(zlib.compress(b"\0ab")))), "WrongChecksum"),
    (file_of(header(), chunk(b"IDAT", zlib.compress(b"\0ab")[:-2])), "InsufficientInput"),
    (file_of(header(), pixels(b"\0a")), "ends too soon"),
    (file_of(header(), pixels(b"\0abc")), "goes on after the last row"),
    (file_of(header(), pixels(b"\5ab")), "unknown filter 5"),
    (file_of(header(), pixels())[:-12], "truncated"),
    (SIGNATURE + header() + b"\x7f\xff\xff\xffIDAT", "its header promises 2147483692"),
    (file_of(*ANIMATED, frame(1), damaged(SECOND)), "fdAT chunk at byte 152 is damaged"),
    (file_of(*ANIMATED, frame(1, width=3), SECOND), "out-of-bounds"),
    (file_of(*ANIMATED, frame(7), SECOND), "Sequence is not in order"),
]


@pytest.mark.parametrize(("image", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals(cornerturn, tmp_path, image, message):
    source = tmp_path / "in.png"
    source.write_bytes(image)
    done = cornerturn("transpose", source, "-")
    assert (done.returncode, done.stdout) == (1, "")
    assert str(source) in done.stderr
    assert message in done.stderr
