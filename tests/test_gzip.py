"""gzip as Python, GNU gzip and bgzip write and read it, from files and from pipes."""

import gzip
import io
import json
import os
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest

MATRIX = np.random.default_rng(1).integers(0, 16, (1500, 1000), np.uint8)
DATA, TURNED = MATRIX.tobytes(), MATRIX.T.tobytes()
RAW = ["--shape", "autox1000", "--dtype", "u8"]
TABLE = b"a\tb\n1\t2\n"


def bgzf_member(data):
    deflated = zlib.compress(data)[2:-4]
    extra = b"XY\2\0BC" + struct.pack("<2sHH", b"BC", 2, len(deflated) + 31)
    header = b"\x1f\x8b\x08\x04" + struct.pack("<IBBH", 0, 0, 255, len(extra)) + extra
    return header + deflated + struct.pack("<II", zlib.crc32(data), len(data))


@pytest.fixture(params=["file", "pipe"])
def run(request, tmp_path):
    """Transposes these bytes to standard output, and gives the status and both outputs."""

    def run(data, *options, name="in.gz"):
        (tmp_path / name).write_bytes(data)
        source, piped = (tmp_path / name, b"") if request.param == "file" else ("-", data)
        command = [os.environ["CORNERTURN"], "transpose", source, "-", *options]
        done = subprocess.run(command, input=piped, capture_output=True)
        return done.returncode, done.stdout, done.stderr.decode()

    return run


def assert_refused(outcome, cause):
    status, result, error = outcome
    assert (status != 0, result) == (True, b"")
    assert cause in error


@pytest.mark.parametrize("name", ["in.raw.GZ", "unmarked"])
def test_several_members(run, name):
    members = gzip.compress(DATA[:777], 1) + gzip.compress(b"") + gzip.compress(DATA[777:], 1)
    assert run(members, *RAW, "--memory", "64K", name=name) == (0, TURNED, "")


@pytest.mark.parametrize("zeros", [1, 512, 300_000])
def test_zeros_may_follow(run, zeros):
    assert run(gzip.compress(TABLE) + bytes(zeros)) == (0, b"a\t1\nb\t2\n", "")
    assert run(gzip.compress(DATA[:1000]) + bytes(zeros), *RAW, name="in") == (0, DATA[:1000], "")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-9], "truncated"),
        (lambda data: data + b"\x1f", "truncated"),
        (lambda data: data[:-8] + bytes(8), "damaged"),
        (lambda data: data + b"x", "damaged: other data follows"),
        (lambda data: data + bytes(200_000) + b"x", "damaged: other data follows"),
    ],
)
def test_a_bad_end(run, spoil, cause):
    assert_refused(run(spoil(gzip.compress(DATA, 0)), *RAW), f"its gzip stream is {cause}")


def test_a_stream_that_is_cut_anywhere(run, request):
    whole = gzip.compress(TABLE)
    # Only its name tells that a file of less than two bytes was to be gzip.
    for length in range(0 if "file" in request.node.callspec.id else 2, len(whole)):
        assert_refused(run(whole[:length]), "its gzip stream is truncated")
    cut = gzip.compress(DATA[:3000], 0)[:2000]
    assert_refused(run(cut, *RAW, name="in"), "its gzip stream is truncated")


def test_bgzf_must_have_its_last_member(run):
    first, second, last = map(bgzf_member, [TABLE, b"3\t4\n", b""])
    assert run(first + last + second + last + bytes(9)) == (0, b"a\t1\t3\nb\t2\t4\n", "")
    for cut in [first, first + second, first + last + second, first + bytes(9)]:
        assert_refused(run(cut), "truncated (cut short): it lacks the empty member")


@pytest.mark.skipif(not shutil.which("bgzip"), reason="bgzip is not installed")
def test_bgzip(run):
    whole = subprocess.run(["bgzip"], input=DATA, capture_output=True, check=True).stdout
    assert run(whole, *RAW) == (0, TURNED, "")
    assert_refused(run(whole[:-28], *RAW), "BGZF")


def test_what_only_starts_as_gzip_does(run):
    row = b"\x1f\x8b\x08" + bytes(997)
    assert run(row, *RAW, name="in") == (0, row, "")

    def checkpoint(shape, data):
        header = {"w": {"dtype": "U8", "shape": shape, "data_offsets": [0, 6]}}
        return struct.pack("<Q", 559_903) + json.dumps(header).encode().ljust(559_903) + data

    source, result = checkpoint([2, 3], b"abcdef"), checkpoint([3, 2], b"adbecf")
    assert source.startswith(b"\x1f\x8b\x08")
    for data in [source, gzip.compress(source, mtime=0)]:
        assert run(data, "--tensor", "w", name="in")[:2] == (0, result)


BAD_STARTS = {
    "bad .npy header": b"\x93NUMPY\1\0\x10\0{'descr': 'u1'}\n",
    "the width is 0": b"P5 0 1 255 ",
    "is damaged: CRC": b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR",
    "bad safetensors header": struct.pack("<Q", 9) + b'{"w": []}',
    "safetensors header": struct.pack("<Q", 3 << 20) + b'{"w": []}',
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "Parquet": b"PAR1\x15\0",
    "TIFF": b"II*\0\x08\0\0\0",
    "Matrix Market": b"%%MatrixMarket matrix coordinate integer general\n",
}


@pytest.mark.parametrize("cause", BAD_STARTS)
def test_a_bad_header_is_refused_before_the_rest_is_unpacked(run, cause):
    # Whoever unpacked it all would find that its end is missing.
    assert_refused(run(gzip.compress(BAD_STARTS[cause] + bytes(9 << 20), 1)[:-8]), cause)


def test_a_good_header_is_not_refused_for_what_has_yet_to_come(run):
    source, result = io.BytesIO(), io.BytesIO()
    np.save(source, MATRIX)
    np.save(result, MATRIX.T.copy())
    assert run(gzip.compress(source.getvalue(), 1)) == (0, result.getvalue(), "")
    plain = b"P2 1 600000 9\n" + b"7 \n" * 600_000
    assert run(gzip.compress(plain, 1))[::2] == (0, "")
    quoted = b'"' + b"a\n" * 600_000 + b'",b\n'
    assert run(gzip.compress(quoted, 1), "--format", "csv") == (0, quoted.replace(b",", b"\n"), "")


def test_the_output_is_one_member_and_the_same_on_any_number_of_threads(cornerturn, tmp_path):
    def compressed(*options):
        done = cornerturn("transpose", tmp_path / "in", tmp_path / "out.gz", *RAW, *options)
        assert (done.returncode, done.stderr) == (0, "")
        return (tmp_path / "out.gz").read_bytes()

    (tmp_path / "in").write_bytes(DATA)
    result = compressed()
    assert zlib.decompress(result, wbits=31) == TURNED
    assert subprocess.run(["gzip", "-d"], input=result, capture_output=True).stdout == TURNED
    assert len(result) < 1.02 * len(gzip.compress(TURNED, 6))
    assert compressed("--threads", "1") == compressed("--memory", "64K") == result
