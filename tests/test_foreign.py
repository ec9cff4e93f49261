"""Files of formats that are not read: from their own libraries, or else by their specifications."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import struct
import subprocess
import tarfile
import wave
import zipfile

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image")

MATRIX = np.arange(64, dtype="u1").reshape(8, 8)
FILLER = bytes(range(100))


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def image(kind, **options):
    return written(lambda file: Image.fromarray(MATRIX).save(file, kind, **options))


def zipped(*names):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name in names:
                archive.writestr(name, FILLER)

    return written(write)


def ods(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")


def wav(file):
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 2, 8000, 0, "NONE", ""))
        sound.writeframes(MATRIX.tobytes())


def tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))


HDF5 = b"\x89HDF\r\n\x1a\n" + FILLER
FOREIGN = [
    ("HDF5", HDF5),
    ("HDF5", b"a,b\n1,2\n" * 256 + HDF5),
    ("netCDF-4", HDF5 + b"_NCProperties"),
    ("netCDF", b"CDF\1" + struct.pack(">3I", 0, 10, 2) + FILLER),
    ("MATLAB 7.3", b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(512) + HDF5),
    ("MATLAB 5", b"MATLAB 5.0 MAT-file, Platform: posix".ljust(124) + b"\0\1IM" + FILLER),
    ("MATLAB 4", struct.pack("<5I", 50, 8, 8, 0, 2) + b"x\0" + MATRIX.tobytes()),
    ("Parquet", b"PAR1\x15\4" + FILLER + struct.pack("<I", 50) + b"PAR1"),
    ("Arrow", b"ARROW1\0\0" + FILLER + b"ARROW1"),
    ("Feather", b"FEA1" + FILLER + b"FEA1"),
    ("FITS", (b"SIMPLE  = " + b"T".rjust(20)).ljust(80) + b"END".ljust(2800)),
    ("HTML", b'<html xmlns:x="urn:schemas-microsoft-com:office:excel"><table></table>\n'),
    ("Matrix Market", b"%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 1 5\n3 2 7\n"),
    ("R data", b"X\n\0\0\0\3\0\4\3\1" + FILLER),
    ("PyTorch", zipped("archive/data.pkl", "archive/data/0")),
    ("PyTorch", pickle.dumps(0x1950A86A20F9469CFC6C, 2) + FILLER),
    *(("pickle", pickle.dumps(MATRIX, protocol)) for protocol in (0, 1, 2, 3, 4, 5)),
    ("pickle", pickle.dumps([[1, 2], [3, 4]])),
    ("GGUF", b"GGUF" + struct.pack("<I2Q", 3, 1, 0) + FILLER),
    ("xlsx", zipped("[Content_Types].xml", "xl/workbook.xml")),
    ("ods", written(ods)),
    ("xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + FILLER),
    ("TIFF", image("TIFF")),
    ("BigTIFF", image("TIFF", big_tiff=True)),
    *((kind, image(kind)) for kind in ("JPEG", "GIF", "BMP", "WebP")),
    ("WAV", written(wav)),
    ("Zarr", zipped(".zarray", "0.0")),
    ("zip", zipped("table.csv")),
    ("tar", written(tar)),
    ("xz", lzma.compress(FILLER)),
    ("bzip2", bz2.compress(FILLER)),
    ("Git LFS", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
    ("HTML", b"<!DOCTYPE html>\n<title>Not found</title>\n"),
    ("JSON", json.dumps(MATRIX.tolist(), indent=1).encode()),
    ("JSON", b'{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n'),
]
AS_BYTES = ["--shape=autox1", "--dtype=u8"]


def piped(contents, *options):
    command = [os.environ["CORNERTURN"], "transpose", "-", "-", *options]
    return subprocess.run(command, input=contents, capture_output=True)


@pytest.mark.parametrize(("name", "contents"), FOREIGN, ids=[name for name, _ in FOREIGN])
def test_it_is_named_whatever_it_is_called(cornerturn, tmp_path, name, contents):
    (tmp_path / "in.csv").write_bytes(contents)
    done = cornerturn("transpose", tmp_path / "in.csv", tmp_path / "out.csv", "--skip-rows=1")
    assert (done.returncode, os.listdir(tmp_path)) == (1, ["in.csv"])
    reason = done.stderr.split("in.csv: ")[1]
    assert name in reason
    assert "--" not in reason

    assert reason in piped(gzip.compress(contents)).stderr.decode()
    assert reason.strip() in piped(contents, *AS_BYTES).stderr.decode()
    assert piped(contents, *AS_BYTES, "--format=raw").stdout == contents

    whole = piped(contents, f"--shape={len(contents)}x1", "--dtype=u8")
    assert whole.stdout == contents
    assert name in whole.stderr.decode()
    for shape in f"--shape={len(contents) - 1}x1", f"--shape={len(contents) + 1}x1":
        assert piped(contents, shape, "--dtype=u8", "--ignore-trailing").returncode == 1


@pytest.mark.parametrize("name", ["HDF5", "netCDF-4", "netCDF", "TIFF", "BigTIFF", "Zarr"])
def test_a_stored_array_is_pointed_to_python_and_its_page(name):
    assert b"transpose_stored in Python; see docs/stored.md" in piped(dict(FOREIGN)[name]).stderr


def test_a_long_stream_is_refused_by_its_start():
    cut_short = gzip.compress(HDF5 + bytes(4 << 20))[:-100]
    assert b"HDF5" in piped(cut_short).stderr


def test_an_offset_steps_over_a_header_on_purpose():
    done = piped(written(wav), "--shape=8x8", "--dtype=u8", "--offset=44")
    assert (done.stdout, done.stderr) == (MATRIX.T.tobytes(), b"")


def test_a_format_that_is_given_is_obeyed():
    assert b"PDF" in piped(b"%PDF-1.7,a\n1,2\n").stderr
    assert piped(b"%PDF-1.7,a\n1,2\n", "--format=csv").stdout == b"%PDF-1.7,1\na,2\n"


SHORT_MAGIC = b"PK\3\4 PK\5\6 \x89HDF PAR1 CDF\1 II*\0 MM\0* \xff\xd8\xff GIF8 BM BZh GGUF RIFF"


@pytest.mark.parametrize("start", [*SHORT_MAGIC.split(), b"\x28\xb5\x2f\xfd", b"\x80\4", b"[1,2]"])
@pytest.mark.parametrize("rest", [bytes(99), FILLER], ids=["zeros", "ramp"])
def test_raw_samples_may_start_with_short_magic(transposer, start, rest):
    samples = np.frombuffer((start + rest)[:63] + b".", "u1").reshape(4, 16)
    result = transposer("dat")(samples.tobytes(), "--shape=4x16", "--dtype=u8")
    assert result == samples.T.tobytes()


def test_short_magic_counts_if_the_size_does_not_fit():
    done = piped(b"\x28\xb5\x2f\xfd" + FILLER, "--shape=autox7", "--dtype=i16")
    assert b"Zstandard" in done.stderr
    assert b"--ignore-trailing" not in done.stderr


@pytest.mark.parametrize(
    "cell",
    [
        "PAR1",
        "BZh91AY&SY",
        "GIF89a",
        "GGUF",
        "FEA1",
        "ARROW1",
        "RIFF1234WAVE",
        "BM",
        "SIMPLE",
        "MATLAB",
        "[1]",
        "{}",
    ],
)
def test_a_table_may_start_with_the_same_letters(transposer, cell):
    table = f"{cell},a\n1,{cell}".encode()
    assert transposer("txt")(table).split() == [f"{cell},1".encode(), f"a,{cell}".encode()]


@pytest.mark.parametrize("marker", [".zarray", ".zgroup", "zarr.json"])
def test_a_zarr_directory(cornerturn, tmp_path, marker):
    (tmp_path / marker).write_text("{}")
    for done in cornerturn("info", tmp_path), cornerturn("transpose", tmp_path, "-"):
        assert (done.returncode, "Zarr format" in done.stderr) == (1, True)
