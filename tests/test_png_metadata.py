"""The chunks of a PNG file that hold no pixels: what is kept, changed and left out."""

import json
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest

from png_parts import Image, chunk, chunks_of, damaged, file_of, header, opened, pixels

ImageOps = pytest.importorskip("PIL.ImageOps")

XMP = b"XML:com.adobe.xmp"
TIFF, EXIF = "http://ns.adobe.com/tiff/1.0/", "http://ns.adobe.com/exif/1.0/"


def image_with(*chunks):
    return file_of(header(3, 2), *chunks, pixels(b"\0abc\0def"))


def text(kind, keyword, value):
    rest = {
        "tEXt": value,
        "zTXt": b"\0" + zlib.compress(value),
        "iTXt": b"\0\0\0\0" + value,
        "compressed iTXt": b"\1\0en\0Title\0" + zlib.compress(value),
    }
    return chunk(kind[-4:].encode(), keyword + b"\0" + rest[kind])


def packet(attributes="", elements=""):
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n'
        f'<rdf:Description rdf:about="" xmlns:tiff="{TIFF}" {attributes}>{elements}'
        '</rdf:Description></rdf:RDF></x:xmpmeta>\n<?xpacket end="w"?>'
    ).encode()


def profile(orientation, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x112: orientation, 0x100: 3, 0x11A: 300, 0x11B: 72})
    exif[0x8769] = {0xA002: 3, 0xA003: 2}
    return exif.tobytes()


def raw_profile(kind, name, data):
    value = f"\n{name}\n{len(data):8}\n" + data.hex("\n", -36) + "\n"
    return text(kind, f"Raw profile type {name}".encode(), value.encode())


@pytest.fixture
def transposed(transposer):
    return transposer("png")


@pytest.fixture
def noted(cornerturn, tmp_path):
    """Transposes a file, and gives the result and its one note."""

    def transpose(image, *options):
        (tmp_path / "in.png").write_bytes(image)
        done = cornerturn("transpose", tmp_path / "in.png", tmp_path / "out.png", *options)
        assert (done.returncode, len(done.stderr.splitlines())) == (0, 1)
        return (tmp_path / "out.png").read_bytes(), done.stderr

    return transpose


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


PLACES = {
    "eXIf": lambda n: chunk(b"eXIf", profile(n)[6:]),
    "big-endian eXIf": lambda n: chunk(b"eXIf", profile(n, ">")[6:]),
    "raw profile": lambda n: raw_profile("zTXt", "exif", profile(n)),
    "attribute": lambda n: text("iTXt", XMP, packet(f'tiff:Orientation="{n}"')),
    "element": lambda n: text(
        "compressed iTXt", XMP, packet("", f"<tiff:Orientation>{n}</tiff:Orientation>")
    ),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_viewer_that_obeys_the_orientation_shows_the_transpose(transposed, orientation, place):
    source = image_with(PLACES[place](orientation))
    assert opened(source).getexif()[0x112] == orientation
    shown = np.array(ImageOps.exif_transpose(opened(source)))
    result = opened(transposed(source))
    assert np.array(ImageOps.exif_transpose(result)).tolist() == shown.T.tolist()


@pytest.mark.parametrize("place", list(PLACES)[:3])
def test_exif_sizes_change_places(transposed, place):
    exif = opened(transposed(image_with(PLACES[place](1)))).getexif()
    assert (exif.get(0x100), exif[0x101], exif[0x11A], exif[0x11B]) == (None, 3, 72, 300)
    assert exif.get_ifd(0x8769) == {0xA002: 2, 0xA003: 3}


# {n} is an orientation that changes, and {x} and {y} are names that change places.
PACKETS = {
    "another prefix": ("xmlns:t='{tiff}' t:Orientation = '{n}' t:{x}='3'", ""),
    "no prefix": ("", '<Orientation xmlns="{tiff}">\n {n}\n</Orientation><a>6</a>'),
    "CDATA": ("", "<tiff:Orientation><![CDATA[{n}]]></tiff:Orientation>"),
    "qualified": ("", "<tiff:Orientation><rdf:value>{n}</rdf:value></tiff:Orientation>"),
    "rdf:value": ("", '<tiff:Orientation rdf:value="{n}"/><a rdf:value="6">6</a>'),
    "sizes": ('tiff:{y}="2"', "<tiff:{x}>3</tiff:{x} >"),
    "undeclared": ('exif:Orientation="{n}"', "<a>R & D</b>"),
    "another namespace": ('xmlns:exif="urn:other" exif:Orientation="6" Orientation="6"', ""),
    "the user's text": ("a=' tiff:Orientation=\"6\"'", '<a>tiff:Orientation="6"</a>'),
    "a comment": ("", "<!-- <tiff:Orientation>6</tiff:Orientation> -->"),
    "other files": (
        "",
        '<m:Pantry><a tiff:Orientation="6"/></m:Pantry><a tiff:Orientation="{n}"/>',
    ),
}


@pytest.mark.parametrize("name", PACKETS)
def test_xmp_changes_only_in_its_properties(transposed, name):
    def text_chunk(**fields):
        parts = [part.format(tiff=TIFF, **fields) for part in PACKETS[name]]
        return text("iTXt", XMP, packet(*parts) + b"\xe9\0")

    result = transposed(image_with(text_chunk(n=6, x="ImageWidth", y="ImageLength")))
    assert text_chunk(n=8, x="ImageLength", y="ImageWidth") in result


def test_every_place_at_once(transposed):
    def chunks(n, x):
        xmp = packet(f'tiff:Orientation="{n}" tiff:{x}Resolution="72/1"')
        return [
            chunk(b"orNT", bytes([n])),
            text("tEXt", XMP, xmp),
            raw_profile("tEXt", "xmp", xmp),
            raw_profile("iTXt", "APP1", b"http://ns.adobe.com/xap/1.0/\0" + xmp),
            text("tEXt", b"exif:Orientation", b"%d" % n),
            text("tEXt", f"exif:Pixel{x}Dimension".encode(), b"3"),
            text("tEXt", b"exif:thumbnail:Orientation", b"6"),
            text("zTXt", b"Comment", packet('tiff:Orientation="6"')),
        ]

    assert b"".join(chunks(8, "Y")) in transposed(image_with(*chunks(6, "X")))


@pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")
@pytest.mark.parametrize("options", [[], ["-z"], ["-api", "Compact=Shorthand"]], ids=str)
def test_exiftool(transposed, tmp_path, options):
    def exiftool(*arguments):
        command = ["exiftool", "-n", "-m", *arguments, tmp_path / "a.png"]
        return subprocess.run(command, capture_output=True, check=True).stdout

    (tmp_path / "a.png").write_bytes(image_with(raw_profile("zTXt", "APP1", profile(1))))
    tags = ["-IFD0:Orientation=2", "-XMP:Orientation=2", "-XMP:ExifImageWidth=3"]
    exiftool(*options, *tags)
    (tmp_path / "a.png").write_bytes(transposed((tmp_path / "a.png").read_bytes()))
    [found] = json.loads(exiftool("-j", "-G1", "-Orientation", "-ExifImage*"))
    assert {tag: value for tag, value in found.items() if ":" in tag} == {
        "IFD0:Orientation": 4,
        "XMP-tiff:Orientation": 4,
        "ExifIFD:ExifImageWidth": 2,
        "ExifIFD:ExifImageHeight": 3,
        "XMP-exif:ExifImageHeight": 3,
    }


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        (chunk(b"caBX", b"signed") * 2, "caBX chunk is left out: it is marked as unsafe to copy"),
        (chunk(b"sTER", b"\0"), "sTER chunk is left out"),
        (chunk(b"pHYs", b"short"), "pHYs chunk is left out: it is malformed"),
        (damaged(chunk(b"tEXt", b"a\0b")), "tEXt chunk is left out: its CRC is wrong"),
        (damaged(chunk(b"gAMA", bytes(4))), "gAMA chunk is left out: its CRC is wrong"),
    ],
    ids=["caBX", "sTER", "pHYs", "tEXt", "gAMA"],
)
def test_a_chunk_is_left_out_with_a_note(transposed, noted, extra, note):
    result, said = noted(image_with(extra))
    assert result == transposed(image_with())
    assert note in said


def test_repeated_and_misplaced_chunks_are_kept(transposed):
    extras = [chunk(b"pHYs", b"1234abcd\1"), chunk(b"gAMA", b"1234")] * 2
    result = transposed(file_of(header(), pixels(), *extras))
    assert chunks_of(result)[2:-1] == [(b"pHYs", b"abcd1234\1"), (b"gAMA", b"1234")] * 2


def test_xmp_that_cannot_be_parsed_is_kept_with_a_note(noted):
    broken = text("iTXt", XMP, b'<a b="> <tiff:Orientation>6</tiff:Orientation>')
    result, said = noted(image_with(broken))
    assert broken in result
    assert "not well-formed XML" in said


@pytest.mark.parametrize("kind", ["iTXt", "zTXt"])
def test_large_xmp_is_changed_if_the_budget_allows(transposed, noted, kind):
    large = text(kind, XMP, packet('tiff:Orientation="6"', " " * (3 << 20)))
    result, said = noted(image_with(large), "--memory", "1M")
    assert large in result
    assert "too large for the budget, which --memory sets" in said
    [(_, data)] = chunks_of(transposed(image_with(large), "--memory", "32M"))[1:2]
    data = zlib.decompress(data[len(XMP) + 2 :]) if kind == "zTXt" else data
    assert b'tiff:Orientation="8"' in data


def test_huge_chunks_keep_to_the_budget(peak_mib, tmp_path):
    huge = b"a" * (40 << 20)
    extras = text("tEXt", b"Comment", huge) + chunk(b"iCCP", huge) + text("zTXt", XMP, huge)
    (tmp_path / "in.png").write_bytes(image_with(extras))
    assert peak_mib("transpose", tmp_path / "in.png", tmp_path / "out.png", "--memory", "1M") < 33
    assert extras in (tmp_path / "out.png").read_bytes()
