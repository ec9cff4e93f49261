"""Images that Pillow, pypng and libpng write, transposed by the binary and read back by them."""

import io
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest

png = pytest.importorskip("png")
Image = pytest.importorskip("PIL.Image")
ImageOps = pytest.importorskip("PIL.ImageOps")

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PLANES = {"grey": 1, "palette": 1, "grey+alpha": 2, "rgb": 3, "rgba": 4}
KINDS = [
    *[("grey", depth) for depth in (1, 2, 4, 8, 16)],
    *[("palette", depth) for depth in (1, 2, 4, 8)],
    *[(colour, depth) for colour in ("grey+alpha", "rgb", "rgba") for depth in (8, 16)],
]


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def chunks_of(image):
    return list(png.Reader(bytes=image).chunks())


def header(width=2, height=1, depth=8, colour=0, interlace=0):
    return chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace))


def pixels(rows=b"\0ab"):
    return chunk(b"IDAT", zlib.compress(rows, 1))


def file_of(*chunks):
    return SIGNATURE + b"".join(chunks) + chunk(b"IEND")


def saved(image, **options):
    file = io.BytesIO()
    image.save(file, "png", **options)
    return file.getvalue()


def opened(image):
    return Image.open(io.BytesIO(image))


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


def test_chunks_are_kept_in_their_order_with_x_and_y_swapped(transposed):
    def chunks(x, y):
        before = [
            (b"gAMA", struct.pack(">I", 45455)),
            (b"iCCP", b"profile\0\0" + zlib.compress(bytes(200))),
            (b"cICP", b"\1\x0d\0\1"),
            (b"tRNS", b"\0a"),
            (b"bKGD", b"\0b"),
            (b"pHYs", struct.pack(">IIB", x, y, 1)),
            (b"oFFs", struct.pack(">iiB", -x, -y, 0)),
            (b"sCAL", f"\1{x}.5\0{y}.5".encode()),
            (b"caNv", struct.pack(">IIii", x, y, -x, -y)),
            (b"prVt", bytes(range(256)) * 1000),
        ]
        after = [(b"tEXt", b"Title\0Caf\xe9"), (b"tIME", b"\x07\xe8\1\2\3\4\5")]
        return before, after

    before, after = ([chunk(*each) for each in part] for part in chunks(300, 7))
    result = chunks_of(transposed(file_of(header(), *before, chunk(b"iDOT"), pixels(), *after)))
    before, after = chunks(7, 300)
    assert result[1:] == [*before, (b"IDAT", result[len(before) + 1][1]), *after, (b"IEND", b"")]


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_viewer_that_obeys_exif_shows_the_transpose(transposed, orientation, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x112: orientation, 0x11A: 300, 0x11B: 72, 0x8769: {0xA002: 3, 0xA003: 2}})
    source = saved(Image.frombytes("L", (3, 2), b"abcdef"), exif=exif)
    result = opened(transposed(source))
    exif = result.getexif()
    assert (exif[0x11A], exif[0x11B], exif.get_ifd(0x8769)) == (72, 300, {0xA002: 2, 0xA003: 3})
    shown = np.array(ImageOps.exif_transpose(opened(source)))
    assert np.array(ImageOps.exif_transpose(result)).tolist() == shown.T.tolist()


def test_image_data_may_be_cut_anywhere(transposed):
    pieces = [chunk(b"IDAT", bytes([byte])) + chunk(b"IDAT") for byte in zlib.compress(b"\0ab")]
    source = file_of(header(), *pieces)
    assert np.array(opened(transposed(source))).tolist() == [[97], [98]]


def test_info(cornerturn, tmp_path):
    (tmp_path / "image").write_bytes(saved(Image.new("RGBA", (30, 20))))
    report = cornerturn("info", tmp_path / "image").stdout
    assert all(fact in report for fact in ("png", "20x30", "30x20", "8-bit RGBA"))


def damaged(data):
    return data[:-1] + bytes([data[-1] ^ 1])


FRAMES = [Image.new("L", (2, 2), shade) for shade in (0, 255)]
REFUSED = [
    (b"\xff\xd8\xff\xe0 a JPEG", "does not start as a PNG"),
    (saved(FRAMES[0], save_all=True, append_images=FRAMES[1:]), "animation"),
    (file_of(header(width=0), pixels()), "a side must be"),
    (file_of(header(depth=4, colour=2), pixels()), "no colour type 2 of depth 4"),
    (file_of(header(interlace=2), pixels()), "interlace method 2"),
    (file_of(header(50_000, 50_000), pixels()), "bytes of compressed data cannot hold"),
    (file_of(header(2**31 - 1, 2**31 - 1, 16, 6), pixels()), "the limit is 64 GiB"),
    (file_of(pixels()), "does not start with an IHDR"),
    (file_of(chunk(b"CgBI", bytes(4)), header(), pixels()), "CgBI"),
    (file_of(header(), header(), pixels()), "second IHDR"),
    (file_of(header()), "no IDAT"),
    (file_of(header(colour=3), pixels()), "no PLTE"),
    (file_of(header(), pixels(), chunk(b"tEXt", b"a\0b"), pixels()), "not consecutive"),
    (file_of(header(), chunk(b"sTER", b"\0"), pixels()), "sTER chunk is marked as depending"),
    (file_of(header(), chunk(b"pHYs", b"short"), pixels()), "pHYs chunk at byte 33 is malformed"),
    (file_of(header(), chunk(b"eXIf", bytes(5 << 20)), pixels()), "the limit is 4194304"),
    (file_of(header(), chunk(b"\0\0\0\0"), pixels()), "no chunk starts at byte 33"),
    (file_of(damaged(header()), pixels()), "IHDR chunk at byte 8 is damaged"),
    (file_of(header(), damaged(pixels())), "IDAT chunk at byte 33 is damaged"),
    (file_of(header(), damaged(chunk(b"tEXt", b"a\0b")), pixels()), "tEXt chunk at byte 33"),
    (file_of(header(), chunk(b"IDAT", damaged(zlib.compress(b"\0ab")))), "data is damaged"),
    (file_of(header(), chunk(b"IDAT", zlib.compress(b"\0ab")[:-2])), "data ends too soon"),
    (file_of(header(), chunk(b"IDAT", zlib.compress(b"\0ab") + b"c")), "goes on after"),
    (file_of(header(), pixels(b"\0a")), "ends too soon"),
    (file_of(header(), pixels(b"\0abc")), "goes on after the last row"),
    (file_of(header(), pixels(b"\5ab")), "unknown filter 5"),
    (file_of(header(), pixels())[:-12], "truncated"),
    (SIGNATURE + header() + b"\x7f\xff\xff\xffIDAT", "its header promises 2147483692"),
    (file_of(header(), pixels()) + b"more", "4 bytes follow"),
]


@pytest.mark.parametrize(("image", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals(cornerturn, tmp_path, image, message):
    source = tmp_path / "in.png"
    source.write_bytes(image)
    done = cornerturn("transpose", source, "-")
    assert (done.returncode, done.stdout) == (1, "")
    assert str(source) in done.stderr
    assert message in done.stderr
