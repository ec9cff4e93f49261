"""Text tables, against Python's csv module on files that it wrote."""

import csv
import gzip
import io
import os
import random
import shlex
import subprocess
import sys

import numpy as np
import pytest

WORDS = [
    *["", " ", "0", "-0.10", "1e5", "007", "NA", "a b", " padded ", "café", "#"],
    *["x,y", "x;y", "x|y", "x\ty", '"', '5" disk', '"quoted"', "two\nlines", "two\r\nlines"],
]
BUDGETS = pytest.mark.parametrize("budget", [[], ["--memory", "4K"]], ids=["default", "tiny"])


def table(rows, cols, words=WORDS):
    chance = random.Random(1)
    header = [f"c{col}" for col in range(cols)]
    return [header, *(chance.choices(words, k=cols) for _ in range(rows - 1))]


def saved(rows, encoding="utf-8", bom="", lineterminator="\r\n", **dialect):
    """The csv module quotes only the line breaks that are in its terminator, so that stays CRLF."""
    lines = []
    for row in rows:
        line = io.StringIO(newline="")
        csv.writer(line, **dialect).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + lineterminator)
    return (bom + "".join(lines)).encode(encoding)


def flipped(rows):
    return list(zip(*rows, strict=True))


@pytest.fixture
def transposed(cornerturn, tmp_path):
    def run(data, *options, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(data)
        done = cornerturn("transpose", path, path, *options)
        assert (done.returncode, done.stderr) == (0, "")
        return path.read_bytes()

    return run


@BUDGETS
@pytest.mark.parametrize("shape", [(150, 130), (6000, 3), (3, 6000)], ids=str)
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_any_shape_is_transposed_and_comes_back(transposed, budget, shape, quoting):
    rows = table(*shape)
    once = transposed(saved(rows, quoting=quoting), *budget)
    assert once == saved(flipped(rows), quoting=quoting)
    assert transposed(once, *budget) == saved(rows, quoting=quoting)


@BUDGETS
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.csv", {"delimiter": ";"}),
        ("a.TSV", {"delimiter": "\t", "lineterminator": "\n"}),
        ("a.txt", {"delimiter": "|", "lineterminator": "\r"}),
        ("a", {"delimiter": " ", "quoting": csv.QUOTE_ALL}),
        ("a.csv", {"bom": "\ufeff", "quoting": csv.QUOTE_ALL}),
        ("a.csv", {"encoding": "latin-1"}),
        ("a.txt", {"encoding": "utf-16-le", "bom": "\ufeff", "delimiter": "\t"}),
        ("a.csv", {"encoding": "utf-16-be", "bom": "\ufeff"}),
    ],
    ids=str,
)
def test_the_output_is_saved_as_the_input_was(transposed, budget, name, form):
    rows = table(200, 100, WORDS if form.get("encoding") == "latin-1" else [*WORDS, "表😀"])
    assert transposed(saved(rows, **form), *budget, name=name) == saved(flipped(rows), **form)


@BUDGETS
def test_blank_lines_and_mixed_line_ends_give_the_clean_result(transposed, budget):
    rows, ends = table(300, 40), ["\r\n", "\n", "\r", "\n\n", "\r\n" * 200]
    lines = [saved([row], lineterminator=ends[i % len(ends)]) for i, row in enumerate(rows)]
    untidy = b"\n" + b"".join(lines).rstrip(b"\r\n")
    assert transposed(untidy, *budget) == saved(flipped(rows))


@BUDGETS
@pytest.mark.parametrize("shape", [(1, 9000), (9000, 1)], ids=str)
def test_one_row_or_one_column(transposed, budget, shape):
    rows = [random.Random(row).choices(WORDS, k=shape[1]) for row in range(shape[0])]
    result = transposed(saved(rows), "--delimiter", ",", *budget)
    assert list(map(tuple, csv.reader(io.StringIO(result.decode(), newline="")))) == flipped(rows)


@BUDGETS
def test_short_rows_are_filled(transposed, budget):
    rows = [row[: 2 + i * 37 % 89] for i, row in enumerate(table(300, 90))]
    whole = [row + ["?"] * (90 - len(row)) for row in rows]
    result = transposed(saved(rows), "--fill", "?", "--delimiter", ",", *budget)
    assert result == saved(flipped(whole))


@BUDGETS
def test_a_late_fault_is_named_and_nothing_is_written(cornerturn, tmp_path, budget):
    source, target = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_bytes(b"1,2,3\r\n" * 90_000 + b"4,5\r\n" + b"1,2,3\r\n" * 9000)
    done = cornerturn("transpose", source, target, *budget)
    assert done.returncode == 1
    assert "in.csv: line 90001 has 2 cells, but line 1 has 3" in done.stderr
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("form", ["%.18e", "%8.2f", "%-8.2f", "%16.7e", "%g "])
def test_aligned_columns_get_single_spaces(transposed, form):
    numbers = np.random.default_rng(1).normal(scale=50, size=(150, 40))
    text = io.BytesIO()
    np.savetxt(text, numbers, fmt=form)
    rows = [[(form % number).strip() for number in row] for row in numbers.T]
    expected = saved(rows, delimiter=" ", lineterminator="\n")
    assert transposed(text.getvalue(), name="a.txt") == expected


def test_empty_cells_between_spaces_are_kept(transposed):
    rows = table(30, 20, ["", "1", "a b"])
    result = transposed(saved(rows, delimiter=" "), name="a.txt")
    assert result == saved(flipped(rows), delimiter=" ")


@pytest.mark.parametrize(
    ("source", "delimiter", "target", "is_accepted"),
    [
        ("a.csv", "\t", "b.tsv", True),
        ("a.csv", "\t", "b.CSV", True),
        ("a.tsv", ",", "b.csv", True),
        ("a.TSV", ",", "b.tsv", True),
        ("a.txt", "\t", "b.tsv", True),
        ("a.txt", ";", "b.csv", True),
        ("a.txt", "\t", "b.CSV.gz", False),
        ("a.tsv", "\t", "b.csv", False),
        ("a.csv", ",", "b.tsv", False),
        ("a.txt", " ", "b.tsv.GZ", False),
    ],
)
def test_the_outputs_name_agrees_with_the_separator(
    cornerturn, tmp_path, source, delimiter, target, is_accepted
):
    rows = [["a", "b"], [1, 2]]
    (tmp_path / source).write_bytes(b"# one, two, three\n" * 3 + saved(rows, delimiter=delimiter))
    done = cornerturn("transpose", tmp_path / source, tmp_path / target, "--skip-rows", "3")
    if is_accepted:
        assert (tmp_path / target).read_bytes() == saved(flipped(rows), delimiter=delimiter)
    else:
        assert done.returncode == 2
        assert f"{target} names the" in done.stderr
        assert not (tmp_path / target).exists()


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("threads", ["1", "3"])
def test_comments_and_footers_are_left_out_of_a_pipe(pack, threads):
    rows = [[f"r{i}", *row] for i, row in enumerate(table(3000, 40))]
    text = b"!title\r\n" + saved(rows[:9]) + b'// a "note\r\n' + saved(rows[9:]) + b"The end\r\n"
    options = ["--comment", "!", "--comment", "//", "--skip-footer", "1", "--threads", threads]
    for budget in ["4K", "16M"]:
        command = [os.environ["CORNERTURN"], "transpose", "-", "-", "--memory", budget, *options]
        done = subprocess.run(command, input=pack(text), capture_output=True)
        assert (done.returncode, done.stderr, done.stdout) == (0, b"", saved(flipped(rows)))


@pytest.mark.parametrize(
    ("name", "text", "status", "advice", "expected"),
    [
        ("a.txt", "!a\n!b\nid\ts\ng\t1\n!end\n", 1, "--comment '!'", "id\tg\ns\t1\n"),
        ("a.csv", "id,s\ng,1\n(1 row)\n", 1, "--skip-footer 1", "id,g\ns,1\n"),
        ("x.geno", "0129\n2210\n9001\n", 0, "--delimiter ''", "029\n120\n210\n901\n"),
    ],
)
def test_advice_can_be_pasted(cornerturn, tmp_path, name, text, status, advice, expected):
    (path := tmp_path / name).write_text(text)
    done = cornerturn("transpose", path, "-")
    assert done.returncode == status
    assert f"add {advice}" in done.stderr
    done = cornerturn("transpose", path, "-", *shlex.split(advice))
    assert (done.stdout, done.stderr) == (expected, "")


def test_info_gives_the_shape_and_the_dialect(cornerturn, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(table(17, 5), delimiter=";"))
    printed = cornerturn("info", tmp_path / "a.csv").stdout
    assert "17x5" in printed.replace(" x ", "x")
    assert "a semicolon, with CRLF line ends" in printed


@pytest.mark.parametrize("option", [["--axes", "0,1"], ["--device", "cuda"]], ids=str)
def test_options_for_arrays_are_refused(cornerturn, tmp_path, option):
    (tmp_path / "a.csv").write_bytes(b"a,b\n")
    done = cornerturn("transpose", tmp_path / "a.csv", tmp_path / "b.csv", *option)
    # Where there is no GPU, that is what the message says.
    assert option[0] in done.stderr or "NVIDIA" in done.stderr
    assert not (tmp_path / "b.csv").exists()


# A child's peak RSS starts at its parent's, so the parent must be a small process.
PEAK_RSS_KIB = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="RSS is measured as Linux reports it")
@pytest.mark.parametrize(
    ("rows", "cols", "cell_bytes", "delimiter"),
    [
        (2000, 2000, 11, ","),
        (2_000_000, 2, 11, ","),
        (1, 4_000_000, 11, ","),
        (1, 1, 48 << 20, ","),
        (2, 12_000_000, 1, ""),
    ],
)
def test_the_budget_holds(tmp_path, rows, cols, cell_bytes, delimiter):
    path, cell, between = tmp_path / "a.csv", b"7" * cell_bytes, delimiter.encode()
    path.write_bytes((between.join([cell] * cols) + b"\n") * rows + b"# end\n" * (not delimiter))
    command = [os.environ["CORNERTURN"], "transpose", path, path, "--memory", "8M"]
    command += [] if delimiter else ["--delimiter", "", "--comment", "#"]
    environment = {**os.environ, "RAYON_NUM_THREADS": "32"}
    peak = subprocess.check_output([sys.executable, "-Sc", PEAK_RSS_KIB, *command], env=environment)
    assert int(peak) < (8 + 32) << 10
    is_right = path.read_bytes() == (between.join([cell] * rows) + b"\n") * cols
    assert is_right
