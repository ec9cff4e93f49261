"""Writes small valid files into corpus/, for each fuzz target to start from."""

import gzip
import io
import itertools
import json
import math
import pickle
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import png
from numpy.lib import format as npy_format
from PIL import Image


def npy() -> Iterator[bytes]:
    dtypes = ["u1", ">f4", "<U2", "M8[25s]", [("a", "u1", (2,)), (("t", "b"), [("c", "i2")])]]
    for dtype, order, major in itertools.product(dtypes, "CF", (1, 2, 3)):
        file = io.BytesIO()
        npy_format.write_array(file, np.ones((2, 3, 2)[:major], dtype, order), (major, 0))
        yield file.getvalue()
    for descr in "'u1, (2,)<f, 3?,'", "'complex128'", "[((None, r'a'), ('D', {}), [1])]":
        text = f"{{'descr': {descr}, #\n'fortran_order': False, 'shape': (1, 2)}}".encode()
        yield npy_format.magic(1, 0) + struct.pack("<H", len(text)) + text + bytes(32)


def raw() -> Iterator[bytes]:
    yield from [b"\2\3\0\1\4\2.abc.def", b"\0\2\1\0\0\5aabbccdde", b"<M8[25s]", b"bf16", b"|S3"]


def netpbm() -> Iterator[bytes]:
    images = [b"P1 3 2 110 1#a\n01", b"P2\n#b\n2 1 999 7 998", b"P3 1 2 9 1 2 3 4 5 6"]
    images += [b"P4 9 2\nabcd", b"P5 2 1 256#c\n\0a\0b", b"P6\r2 1 255 abcdef"]
    images += [b"P7\nWIDTH 2\n#d\nHEIGHT 1\nDEPTH 2\nMAXVAL 9\nTUPLTYPE A\nENDHDR\n\1\2\3\4"]
    images += [b"Pf\n2 2\n-1.0\nabcdefghijklmnop", b"PF 1 2 1e1 " + bytes(range(24))]
    yield from [*images, b"\n".join(images)]


def bed() -> Iterator[bytes]:
    yield b"a\nb\nc\nd\ne\n\0#c\nv\r\n\nw\0\x6c\x1b\x01\xe4\x03\x1b\x02"
    yield b"a\nb\0v\nw\nx\0\x6c\x1b\x00\x24\x1b"


def safetensors() -> Iterator[bytes]:
    for (dtype, bits), shape in itertools.product([("F4", 4), ("BF16", 16)], [[2, 4], [3, 2, 3]]):
        size = math.prod(shape) * bits // 8
        header = {
            "__metadata__": {"a": "é"},
            "w": {"dtype": dtype, "shape": shape, "data_offsets": [2, 2 + size]},
            "b": {"dtype": "U8", "shape": [1, 2], "data_offsets": [0, 2]},
        }
        text = json.dumps(header).encode()
        yield struct.pack("<Q", len(text)) + text + bytes(range(2 + size))


def checkpoint() -> Iterator[bytes]:
    yield b'{"metadata": {"total_size": 12}, "weight_map": {"w": "a", "x": "b"}}'
    yield b'{"weight_map": {"\\u0077": "./a", "x": "sub/b"}, "more": [1.5, null]}'


def npz() -> Iterator[bytes]:
    matrix = np.arange(6, dtype="u2").reshape(2, 3)
    arrays = {"x": matrix, "é": matrix.T, "data": matrix[0], "o": np.array(None)}
    for save in np.savez, np.savez_compressed:
        file = io.BytesIO()
        save(file, **arrays)
        yield file.getvalue()
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = b"comment"
            archive.writestr("d/README", "text")
        yield file.getvalue()


def detect() -> Iterator[bytes]:
    files = [b"CDF\1\0\0\0\0\0\0\0\n", b"PAR1\x15PAR1", b"%%MatrixMarket", b'[{"a": 1}, 2]']
    files += [struct.pack("<5I", 50, 1, 2, 0, 2) + b"x\0ab", bytes(512) + b"\x89HDF\r\n\x1a\n"]
    files += [pickle.dumps([1]), next(npz()), next(safetensors()), next(checkpoint())]
    for kind in "TIFF", "JPEG", "BMP":
        file = io.BytesIO()
        Image.new("L", (2, 2)).save(file, kind)
        files.append(file.getvalue())
    yield from (switch + contents for switch in (b"\0", b"\1") for contents in files)


def pngs() -> Iterator[bytes]:
    exif = Image.Exif()
    exif.update({0x112: 6, 0x11A: 300, 0x11B: 72, 0x8769: {0xA002: 3, 0xA003: 2}})
    extras = [(b"eXIf", exif.tobytes()[6:]), (b"pHYs", b"123456781"), (b"sCAL", b"\1.5\0.25")]
    kinds = [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1), (8, 3), (16, 3), (8, 4), (16, 4)]
    for index, ((depth, planes), interlace) in enumerate(itertools.product(kinds, (False, True))):
        file = io.BytesIO()
        colour = {"greyscale": planes == 1, "alpha": planes == 4}
        writer = png.Writer(5, 6, bitdepth=depth, interlace=interlace, **colour)
        writer.write(file, (np.arange(30 * planes).reshape(6, -1) % 2**depth).tolist())
        yield file.getvalue()
        # As fuzz_targets/png.rs repairs it, with rows that can be mutated.
        header, (_, data), end = png.Reader(bytes=file.getvalue()).chunks()
        file = io.BytesIO()
        png.write_chunks(file, [header, extras[index % 3], (b"rows", zlib.decompress(data)), end])
        yield file.getvalue()
    file, frames = (
        io.BytesIO(),
        [Image.new("L", (3, 2)), Image.frombytes("L", (3, 2), b"\0\0\0\0ab")],
    )
    frames[0].save(file, "png", save_all=True, append_images=frames[1:])
    yield file.getvalue()


def png_texts() -> Iterator[bytes]:
    exif = Image.Exif()
    exif.update({0x112: 6, 0x100: 3, 0x8769: {0xA002: 3, 0xA003: 2}})
    xmp = b"""<a xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="6" t:XResolution='1'>
        <t:Orientation value="2"><![CDATA[8]]></t:Orientation><t:ImageWidth>3</t:ImageWidth>
        <Pantry><!-- &amp; --><b t:Orientation="4"/></Pantry></a>"""
    yield from [b"\0" + xmp, b"\4\0\0en\0\0" + xmp, b"\x0c" + xmp, b"\x11" + xmp]
    yield from [b"\x1d" + exif.tobytes(), b"\1\nexif\n4\n4d4d002a\n", b"\2 6", b"\3 3"]


def gzips() -> Iterator[bytes]:
    member = gzip.compress(b"abcabcabc", mtime=0)
    bgzf = b"\x1f\x8b\x08\4\0\0\0\0\0\xff\6\0BC\2\0\x1b\0"
    yield from [member, member * 2 + bytes(3), bgzf + member[10:] + bgzf + b"\3" + bytes(9)]


def tables() -> Iterator[bytes]:
    texts = [
        b'##a=<b,c>\n#id\tx\ty\ng1\t1\t"\ng2\t3\t"\n// end\n',
        b'Title;;;\r\n\r\nid;a;b;c\r\ng1;1,5; "x;\ny";2\r\n(1 row)\r\n',
        b"   a  b\nx  1  2\ny 10 20\n",
        "\ufeff0129\n#\n22\u00e90\n".encode("utf-16-le"),
    ]
    for text, choices in itertools.product(texts, [0x0000, 0x0020, 0x2120, 0x3600]):
        yield choices.to_bytes(2, "little") + text


SEEDS = {
    "npy": npy,
    "raw": raw,
    "netpbm": netpbm,
    "bed": bed,
    "safetensors": safetensors,
    "checkpoint": checkpoint,
    "npz": npz,
    "detect": detect,
    "png": pngs,
    "png_text": png_texts,
    "gzip": gzips,
    "table": tables,
}

for target, seeds in SEEDS.items():
    directory = Path(__file__).parent / "corpus" / target
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (directory / f"seed-{number}").write_bytes(seed)
