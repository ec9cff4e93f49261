"""Filesets that plink writes, transposed by the binary and compared with plink's own."""

import gzip
import os
import shutil
import subprocess

import pytest

needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")

# Five samples of two variants, and the same as two variants of five samples.
BY_VARIANT = b"\x6c\x1b\x01\xe4\x03\x1b\x02"
BY_SAMPLE = b"\x6c\x1b\x00\x0c\x09\x06\x03\x0b"
FAM = "".join(f"f s{index} 0 0 0 -9\n" for index in range(5))
BIM = "1 a 0 1 A C\n1 b 0 2 A C\n"


def plink(directory, arguments):
    command = ["plink2", "--memory", "640", "--threads", "1", "--seed", "1", *arguments.split()]
    subprocess.run(command, cwd=directory, capture_output=True, check=True)


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.fixture
def fileset(tmp_path):
    (tmp_path / "in.fam").write_text(FAM)
    (tmp_path / "in.bim").write_text(BIM)
    (tmp_path / "in.bed").write_bytes(BY_VARIANT)
    return tmp_path / "in.bed"


@needs_plink
@pytest.mark.parametrize(
    ("samples", "variants"), [(1, 1), (10, 100), (131, 77), (4, 1025), (6001, 5003)]
)
def test_both_directions_within_a_small_budget(cornerturn, tmp_path, samples, variants):
    def bed(name):
        return (tmp_path / f"{name}.bed").read_bytes()

    def transpose(source, target):
        paths = [tmp_path / f"{name}.bed" for name in (source, target)]
        done = cornerturn("transpose", *paths, "--memory", "1M")
        assert (done.returncode, done.stderr) == (0, "")
        return bed(target)

    plink(tmp_path, f"--dummy {samples} {variants} 0.1 --make-bed --out variants")
    plink(tmp_path, "--bfile variants --export ind-major-bed --out samples")
    assert transpose("variants", "ours") == bed("samples")
    assert transpose("samples", "back") == bed("variants")
    assert transpose("ours", "round") == bed("variants")
    plink(tmp_path, "--bfile ours --make-bed --out read")
    assert bed("read") == bed("variants")


def test_in_place_and_back(cornerturn, fileset):
    for expected in (BY_SAMPLE, BY_VARIANT):
        assert cornerturn("transpose", fileset, fileset).returncode == 0
        assert fileset.read_bytes() == expected
    assert names_in(fileset.parent) == ["in.bed", "in.bim", "in.fam"]


def test_blank_lines_comments_and_line_ends_do_not_count(cornerturn, fileset):
    fam = "#FID IID\n\n" + FAM.replace("\n", "\r\n \t\r\n")
    fileset.with_suffix(".fam").write_text(fam, newline="")
    fileset.with_suffix(".bim").write_text(BIM.rstrip())
    assert cornerturn("transpose", fileset, fileset).returncode == 0
    assert fileset.read_bytes() == BY_SAMPLE


def test_gzip_and_upper_case(cornerturn, fileset, tmp_path):
    (tmp_path / "A.1.BED.GZ").write_bytes(gzip.compress(BY_VARIANT))
    fileset.with_suffix(".fam").rename(tmp_path / "A.1.FAM")
    fileset.with_suffix(".bim").rename(tmp_path / "A.1.BIM")
    assert cornerturn("transpose", tmp_path / "A.1.BED.GZ", tmp_path / "b.2.bed.gz").stderr == ""
    assert gzip.decompress((tmp_path / "b.2.bed.gz").read_bytes()) == BY_SAMPLE
    assert [(tmp_path / name).read_text() for name in ("b.2.fam", "b.2.bim")] == [FAM, BIM]


def test_an_equal_sidecar_is_left_alone(cornerturn, fileset, tmp_path):
    (tmp_path / "out.fam").symlink_to("in.fam")
    assert cornerturn("transpose", fileset, tmp_path / "out.bed").returncode == 0
    assert (tmp_path / "out.fam").is_symlink()
    assert (tmp_path / "out.bim").read_text() == BIM


@pytest.mark.parametrize("other", [BIM.replace("A", "G"), BIM * 2])
def test_a_different_sidecar_is_never_overwritten(cornerturn, fileset, tmp_path, other):
    (tmp_path / "out.bim").write_text(other)
    done = cornerturn("transpose", fileset, tmp_path / "out.bed")
    assert done.returncode == 1
    assert f"{tmp_path / 'out.bim'}: it differs from {tmp_path / 'in.bim'}" in done.stderr
    assert (tmp_path / "out.bim").read_text() == other
    assert names_in(tmp_path) == ["in.bed", "in.bim", "in.fam", "out.bim"]


def test_standard_streams(fileset):
    def transpose(source, **options):
        command = [os.path.abspath(os.environ["CORNERTURN"]), "transpose", source, "-"]
        return subprocess.run(command, cwd=fileset.parent, capture_output=True, **options)

    assert transpose(fileset).stdout == BY_SAMPLE
    assert names_in(fileset.parent) == ["in.bed", "in.bim", "in.fam"]
    done = transpose("-", input=BY_VARIANT)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"standard input has no .fam and .bim" in done.stderr


def test_the_advice_for_genome_intervals_works_with_their_own_extension(cornerturn, tmp_path):
    (path := tmp_path / "peaks.bed").write_text("chr1\t1\t2\nchr2\t3\t4\n")
    advice = cornerturn("transpose", path, path).stderr.split()[-2:]
    assert cornerturn("transpose", path, path, *advice).returncode == 0
    assert path.read_text() == "chr1\tchr2\n1\t3\n2\t4\n"


def test_info(cornerturn, fileset):
    report = cornerturn("info", fileset).stdout
    assert all(fact in report for fact in ("bed", "2x5", "5x2", "variant-major"))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("in.fam", None, "in.fam, which lists its samples, is missing"),
        ("in.bim", None, "in.bim, which lists its variants, is missing"),
        ("in.bim", (BIM * 2).encode(), "it has 7 bytes, but 4 variants"),
        ("in.fam", FAM.encode("utf-16"), "in.fam is not plain text"),
        ("in.bim", gzip.compress(BIM.encode(), mtime=0), "in.bim is not plain text"),
        ("in.fam", b"", "0 samples"),
        ("in.bed", BY_VARIANT[:-1], "it has 6 bytes"),
        ("in.bed", BY_VARIANT + b"\0", "need 7"),
        ("in.bed", b"chr1\t100\t200\tname\n", "UCSC"),
        ("in.bed", b"\x01\xe4\x03\x1b\x02", "does not start as a PLINK .bed"),
        ("in.bed", b"\x6c\x1b\x10\x02\0\0\0", ".pgen"),
        ("in.bed", b"\x6c\x1b", "truncated"),
    ],
)
def test_refusals(cornerturn, fileset, tmp_path, name, contents, message):
    (tmp_path / name).unlink()
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    before = names_in(tmp_path)
    done = cornerturn("transpose", fileset, tmp_path / "out.bed")
    assert done.returncode == 1
    assert str(fileset) in done.stderr
    assert message in done.stderr
    assert names_in(tmp_path) == before
