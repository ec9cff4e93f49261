"""Making PNG files chunk by chunk, and taking them apart."""

import io
import struct
import zlib

import pytest

png = pytest.importorskip("png")
Image = pytest.importorskip("PIL.Image")

SIGNATURE = b"\x89PNG\r\n\x1a\n"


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


def damaged(data):
    return data[:-1] + bytes([data[-1] ^ 1])
