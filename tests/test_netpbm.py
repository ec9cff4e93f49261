"""Images that netpbm's tools write, transposed by the binary and compared with `pamflip -xy`."""

import shutil
import subprocess

import numpy as np
import pytest

needs_netpbm = pytest.mark.skipif(not shutil.which("pamflip"), reason="netpbm is not installed")


def run(*command, stdin=None):
    return subprocess.run(map(str, command), input=stdin, capture_output=True, check=True).stdout


def noise(directory, kind, width, height, maxval=255):
    def grey(seed):
        return run("pgmnoise", f"-randomseed={seed}", f"-maxval={maxval}", width, height)

    if kind == "pbm":
        return run("pgmtopbm", "-threshold", stdin=grey(1))
    if kind == "pgm":
        return grey(1)
    planes = [directory / f"plane{seed}" for seed in range(3)]
    for seed, plane in enumerate(planes):
        plane.write_bytes(grey(seed))
    return run("rgb3toppm", *planes)


@pytest.fixture
def transposed(transposer):
    return transposer("pnm")


def assert_as_pamflip(transposed, image, plain, *options):
    expected = run("pamflip", "-xy", stdin=image)
    if not plain:
        assert transposed(image, *options) == expected
        return
    image = run("pamflip", "-null", "-plain", stdin=image)
    result = transposed(image, *options)
    assert result[:2] == image[:2]
    assert max(map(len, result.splitlines())) <= 70
    assert run("pamflip", "-null", stdin=result) == expected


@needs_netpbm
@pytest.mark.parametrize("plain", [False, True], ids=["raw", "plain"])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (1, 75), (131, 77)])
@pytest.mark.parametrize(
    ("kind", "maxval"),
    [("pbm", 255), ("pgm", 1), ("pgm", 255), ("pgm", 256), ("ppm", 15), ("ppm", 65535)],
)
def test_every_variant(transposed, tmp_path, kind, maxval, width, height, plain):
    assert_as_pamflip(transposed, noise(tmp_path, kind, width, height, maxval), plain)


@needs_netpbm
@pytest.mark.parametrize(
    ("kind", "maxval", "width", "height", "plain"),
    [
        ("ppm", 65535, 1501, 1003, False),
        ("pgm", 65535, 1001, 1503, True),
        ("pbm", 255, 3001, 1003, True),
    ],
)
def test_a_small_budget(transposed, tmp_path, kind, maxval, width, height, plain):
    image = noise(tmp_path, kind, width, height, maxval)
    assert_as_pamflip(transposed, image, plain, "--memory", "1M")


@needs_netpbm
def test_several_images(transposed, tmp_path):
    images = [noise(tmp_path, kind, 13, 7, 999) for kind in ("ppm", "pbm", "pgm")]
    expected = b"".join(run("pamflip", "-xy", stdin=image) for image in images)
    assert transposed(b"".join(images) * 300) == expected * 300
    images[1] = run("pnmtoplainpnm", stdin=images[1])
    assert run("pamtopnm", stdin=transposed(b"\n".join(images) + b"\n")) == expected


@needs_netpbm
@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (b"P5 2 1 255\n#b", b"P5\n1 2\n255\n#b"),
        (b"P5 2 1 255\n\n ", b"P5\n1 2\n255\n\n "),
        (b"P5 2 1 255#last\nab", b"P5\n#last\n1 2\n255\nab"),
        (b"P5#a\r2#b\n\t01\r\n# c\n255 ab\n", b"P5\n#a\n#b\n# c\n1 2\n255\nab"),
        (b"P4 3 2\n\xdf\xbf", b"P4\n2 3\n\xc0\x80\x40"),
        (b"P1 3 2 110#row\n1 0\r\n1", b"P1\n#row\n2 3\n11\n10\n01\n"),
        (b"P2 2 1 9\r\n007#a\n8\r\n#end", b"P2\n#a\n#end\n1 2\n9\n7\n8\n"),
    ],
)
def test_comments_spaces_and_padding(transposed, image, expected):
    assert transposed(image) == expected
    assert run("pamflip", "-xy", stdin=image) == run("pamtopnm", stdin=expected)


@needs_netpbm
@pytest.mark.parametrize("tuple_type", [b"", b"TUPLTYPE RGB_ALPHA\n"])
@pytest.mark.parametrize(("depth", "maxval"), [(4, 1), (4, 255), (5, 65535), (1000, 255)])
def test_pam(transposer, depth, maxval, tuple_type):
    samples = np.random.default_rng(1).integers(0, maxval + 1, (37, 51, depth))
    header = b"P7\nWIDTH 51\nHEIGHT 37\nDEPTH %d\nMAXVAL %d\n" % (depth, maxval) + tuple_type
    image = header + b"ENDHDR\n" + samples.astype(">u2" if maxval > 255 else "u1").tobytes()
    expected = run("pamflip", "-xy", stdin=image)
    assert transposer("pam")(image * 2, "--memory", "64K") == expected * 2


@needs_netpbm
def test_a_pam_header_in_any_order_and_spacing(transposer):
    image = (
        b"P7\r\n\r\nTUPLTYPE A #1\r\n# made by hand\r\n  MAXVAL\t255 \r\nDEPTH 1\r\n"
        b"TUPLTYPE B\r\nHEIGHT 2\r\nWIDTH 3\r\nENDHDR\r\n\n#cdef"
    )
    fields = b"WIDTH 2\nHEIGHT 3\nDEPTH 1\nMAXVAL 255\nTUPLTYPE A #1 B\nENDHDR\n\nd#ecf"
    assert transposer("unmarked")(image) == b"P7\n# made by hand\n" + fields
    assert run("pamflip", "-xy", stdin=image).endswith(fields)


@needs_netpbm
@pytest.mark.parametrize("endian", ["big", "little"])
@pytest.mark.parametrize("kind", ["pgm", "ppm"])
def test_pfm_is_transposed_as_it_is_shown(transposer, tmp_path, kind, endian):
    image = noise(tmp_path, kind, 301, 203)
    expected = run("pamflip", "-xy", stdin=image)
    source = run("pamtopfm", f"-endian={endian}", "-scale=2.5", stdin=image)
    for options in [[], ["--memory", "16K"]]:
        result = transposer("pfm")(source, *options)
        assert result == run("pamtopfm", f"-endian={endian}", "-scale=2.5", stdin=expected)
    assert run("pfmtopam", stdin=result) == run(
        "pamflip", "-xy", stdin=run("pfmtopam", stdin=source)
    )


def test_a_pfm_row_becomes_a_column_from_the_top(transposer):
    assert transposer("pfm")(b"Pf 2 1 -1e0 leftRGHT" * 2) == b"Pf\n1 2\n-1e0\nRGHTleft" * 2


def test_any_text_may_follow_a_plain_bitmap(transposed):
    assert transposed(b"P1 2 1 01 Plotted 0 1\n") == b"P1\n1 2\n0\n1\nPlotted 0 1\n"


def test_the_last_sample_needs_no_newline(transposed):
    assert transposed(b"P3 2 1 9 1 2 3 4 5 6") == b"P3\n1 2\n9\n1 2 3\n4 5 6\n"


def test_info(cornerturn, tmp_path):
    (tmp_path / "image").write_bytes(b"P6 3 2 999 " + bytes(36))
    report = cornerturn("info", tmp_path / "image").stdout
    assert all(fact in report for fact in ("pnm", "2x3", "3x2", "P6", "maxval 999"))


REFUSED = [
    (b"", "does not start as a Netpbm image"),
    (b"GIF89a", "does not start as a Netpbm image"),
    (b"P7\nWIDTH 1\nHEIGHT 1\nMAXVAL 255\nENDHDR\na", "its header has no DEPTH"),
    (b"P7\nWIDTH 1\nHEIGHT 0\n", "line 'HEIGHT 0' does not give a number from 1 to"),
    (b"P7\nMAXVAL 65536\n", "does not give a number from 1 to 65535"),
    (b"P7 332\n", "line '332' starts with no keyword of PAM"),
    (b"P7\nWIDTH 1\n", "the file ends where ENDHDR should be"),
    (b"P7\n" + b"TUPLTYPE part\n" * 60, "tuple type longer than 255"),
    (b"P7\nWIDTH 2147483647\nHEIGHT 2147483647\nDEPTH 2147483647\nMAXVAL 9\nENDHDR\n", "truncated"),
    (b"Pf\n1 1\n0.0\nabcd", "the scale is '0.0'"),
    (b"Pf\n1 1\n-1,0\nabcd", "the scale is '-1,0'"),
    (b"PF\n1 1\n-1.0\nabcd", "its header promises 24"),
    (b"Pf\r\n1 1\r\n-1.0\r\nabcd", "not in CRLF"),
    (b"P1 2 1 0 1 1 0", "check the sizes"),
    (b"P5 2", "the file ends where the height should be"),
    (b"P5 2 -1 255 ab", "byte 5 is '-', where the height should be"),
    (b"P5 0 1 255 ", "the width is 0"),
    (b"P5 2 99999999999999999999999 255 ", "the height is more than 2147483647"),
    (b"P5 2 1 0 ab", "the maxval is 0"),
    (b"P5 2 1 65536 abcd", "the maxval is more than 65535"),
    (b"P5 2 2 255 abc", "truncated: it has 14 bytes, and its header promises 15"),
    (b"P6 2147483647 2147483647 65535 abc", "truncated"),
    (b"P2 2000000000 2000000000 9 1 2 3", "truncated"),
    (b"P2 2 2 9 1 2 3        ", "the file ends where a sample should be"),
    (b"P2 2 1 9 1 10", "a sample is more than 9"),
    (b"P2 2 1 9 1.5 2", "byte 10 is '.'"),
    (b"P1 2 1 02", "byte 8 is '2', where 0 or 1 should be"),
    (b"P2 2 1 9 1 2 3", "would be lost"),
    (b"P5\r\n2 1\r\n255\r\nab", "CRLF"),
    (b"P5 2 1 255 abP5 2", "image 2"),
    (b"P5 #" + bytes(5 << 20), "the limit is 4194304"),
]


@pytest.mark.parametrize(("image", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals(cornerturn, tmp_path, image, message):
    source = tmp_path / "in.PGM"
    source.write_bytes(image)
    done = cornerturn("transpose", source, tmp_path / "out.pgm")
    assert done.returncode == 1
    assert str(source) in done.stderr
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == [source]
