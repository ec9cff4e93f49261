"""The Markdown pages: their snippets run as typed and in order, and their links resolve.

Commands that build or install are left to `.ci/packages`.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

import cornerturn as ct

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    str(path.relative_to(ROOT)) for at in ("", "docs", "fuzz") for path in (ROOT / at).glob("*.md")
)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
INSTALLS = re.compile(r"^(cargo|pip|python3 -m venv) .*\n", re.M)
# Its one snippet installs a fuzzer and runs it for minutes.
NOT_RUN = {"fuzz/README.md"}
TOOLS = ("pkg-config", "plink2", "zstd")


def snippets(page, language):
    return [code for tag, code in FENCED.findall((ROOT / page).read_text()) if tag == language]


def pages_with(language):
    pages = [page for page in PAGES if page not in NOT_RUN and snippets(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages)


def run(*command, check=True):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, text=True, timeout=300, **pipes)
    assert not (check and done.returncode), done.stdout
    return done.stdout


def shell(script, check=True):
    """The current directory is also the script's home."""
    if missing := [tool for tool in TOOLS if f"{tool} " in script and not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    return run("env", f"HOME={Path.cwd()}", "bash", "-euo", "pipefail", "-c", script, check=check)


def give_formats():
    Path("samples.dat").write_bytes(bytes(7 * 385 * 2))
    Path("frame.raw").write_bytes(bytes(480 * 2048))
    Path("cohort.bed").write_bytes(b"\x6c\x1b\x01\x0b\x0e\x02")
    Path("cohort.bim").write_text("".join(f"1 rs{n} 0 {n} A C\n" for n in (1, 2, 3)))
    Path("cohort.fam").write_text("f a 0 0 1 -9\nf b 0 0 2 -9\n")
    np.savez("data.npz", x_train=np.ones((2, 4, 4, 3), "u1"), y_train=np.arange(2))


def give_checkpoints():
    matrix = np.ones((2, 3), "f4")
    save_file({"0.mlp.up.weight": matrix, "lm_head.weight": matrix}, "model.safetensors")
    save_file({"0.experts.up": np.ones((2, 3, 4), "f4")}, "moe.safetensors")
    Path("llama").mkdir()
    save_file({"0.mlp.up.weight": matrix}, "llama/shard.safetensors")
    index = '{"weight_map": {"0.mlp.up.weight": "shard.safetensors"}}'
    Path("llama/model.safetensors.index.json").write_text(index)


def give_files():
    np.lib.format.open_memmap("23170x23170-float32.npy", "w+", "f4", (23170, 23170))  # sparse
    if shutil.which("zstd"):
        shell("zstd -q examples/2x3.npy -o in.npy.zst")


def give_tables():
    Path("calls.vcf").write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\tA\n1\t5\t0/1\n")
    shell("gzip calls.vcf")
    Path("expression.gct").write_text("#1.2\n1\t2\nName\tDescription\tA\tB\ng1\tna\t1\t2\n")
    Path("series_matrix.txt").write_text("!begin\nID_REF\tGSM1\np1\t1\n!end\n")
    Path("cohort.geno").write_text("0129\n2210\n9001\n")


# What a page takes its reader to have. Any other page gets nothing but a fresh clone's examples.
GIVEN = {
    "docs/c.md": lambda: Path(".local").symlink_to(os.environ["CORNERTURN_PREFIX"]),
    "docs/checkpoints.md": give_checkpoints,
    "docs/dask.md": lambda: shutil.copy("examples/2x3.npy", "frames.npy"),
    "docs/files.md": give_files,
    "docs/formats.md": give_formats,
    "docs/images.md": lambda: Image.new("RGB", (3, 2)).save("photo.png"),
    "docs/tables.md": give_tables,
}


@pytest.fixture
def built(page, tmp_path, monkeypatch):
    """Cargo's output, for a reader of `page` whose clone is the current directory."""
    built = Path(os.environ["CORNERTURN"]).absolute().parent
    monkeypatch.setenv("PATH", str(built), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("target").mkdir()
    GIVEN.get(page, lambda: None)()
    return built


@pages_with("sh")
@pytest.mark.usefixtures("built")
def test_shell(page):
    shell(INSTALLS.sub("", "".join(snippets(page, "sh"))))


@pages_with("console")
@pytest.mark.usefixtures("built")
def test_transcripts(page):
    """`...` stands for any text. A plan's words depend on the machine, so they are not compared."""
    for transcript in snippets(page, "console"):
        command, shown = transcript.removeprefix("$ ").split("\n", 1)
        shown = re.sub(r"^plan .*", "plan ...", shown, flags=re.M | re.S)
        pattern = ".*".join(map(re.escape, " ".join(shown.split()).split("...")))
        printed = " ".join(shell(command, check=False).split())
        assert re.fullmatch(pattern, printed), printed


@pages_with("python")
@pytest.mark.usefixtures("built")
def test_python(page):
    run(sys.executable, "-c", "".join(snippets(page, "python")))


@pages_with("rust")
def test_rust(page, built):
    for code in snippets(page, "rust"):
        whole = f"fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{code}Ok(())\n}}"
        Path("main.rs").write_text(code if "fn main" in code else whole)
        crate = [f"--extern=cornerturn={built}/libcornerturn.rlib", f"-Ldependency={built}/deps"]
        run("rustc", "--edition=2024", "--deny=warnings", "-Cstrip=debuginfo", *crate, "main.rs")
        run("./main")


@pages_with("c")
@pytest.mark.usefixtures("built")
def test_c(page):
    prefix = os.environ["CORNERTURN_PREFIX"]
    start = "#include <cornerturn.h>\n#include <stdio.h>\nint main(void) {\n"
    for code in snippets(page, "c"):
        Path("main.c").write_text(f"{start}float src[6] = {{0}}, dst[6];\n{code}}}\n")
        link = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lcornerturn"]
        run("cc", "-std=c99", "-Wall", "-Werror", f"-I{prefix}/include", "main.c", *link)
        assert run("./a.out") == ""


@pages_with("toml")
def test_profiles_are_those_that_the_tests_are_built_with(page):
    ours = tomllib.loads((ROOT / "Cargo.toml").read_text())["profile"]["dev"]["package"]
    for code in snippets(page, "toml"):
        advised = {"dev": {"package": {"cornerturn": ours["cornerturn"]}}}
        assert tomllib.loads(code) == {"profile": advised}


def table_rows(page):
    """The cells below the head of a page's one table, without their backticks."""
    rows = re.findall(r"^\| (.*) \|$", (ROOT / page).read_text(), re.M)
    return [row.replace("`", "").split(" | ") for row in rows[1:]]


@pytest.mark.parametrize("page", ["docs/permutations.md"])
@pytest.mark.usefixtures("built")
def test_the_table_of_flips_and_turns(page):
    expected = {
        "A quarter turn clockwise": [[4, 1], [5, 2], [6, 3]],
        "A quarter turn anticlockwise": [[3, 6], [2, 5], [1, 4]],
        "A half turn": [[6, 5, 4], [3, 2, 1]],
        "A mirror": [[3, 2, 1], [6, 5, 4]],
        "Upside down": [[4, 5, 6], [1, 2, 3]],
        "The other diagonal's transpose": [[6, 3], [5, 2], [4, 1]],
    }
    x = np.array([[1, 2, 3], [4, 5, 6]])
    np.save("x.npy", x)
    for name, call, options in table_rows(page):
        shell(f"cornerturn transpose x.npy y.npy {options}")
        results = eval(call, {"ct": ct, "x": x}), np.load("y.npy")
        assert [y.tolist() for y in results] == [expected.pop(name)] * 2, name
    assert not expected


def test_what_replaces_a_numpy_call_gives_the_same():
    x = np.arange(24, dtype="i2").reshape(2, 3, 4)
    names = {"ct": ct, "np": np, "x": x, "axes": (2, 0, 1)}
    pairs = [calls for library, *calls in table_rows("docs/migrating.md") if library == "NumPy"]
    assert pairs
    for theirs, ours in pairs:
        np.testing.assert_array_equal(eval(ours, names), eval(theirs, names), ours, strict=True)


def test_every_snippet_is_of_a_kind_that_runs_or_is_a_picture():
    tags = {tag for page in PAGES for tag, _ in FENCED.findall((ROOT / page).read_text())}
    assert tags <= {"sh", "console", "python", "rust", "c", "toml", "text"}


def prose(path):
    return FENCED.sub("", path.read_text())


def anchors(path):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(ROOT / page))
    assert [link for link in links if not resolves(link)] == []


def test_the_pages_that_the_code_names_exist():
    sources = [*ROOT.glob("crates/**/*.rs"), *ROOT.glob("crates/**/*.cuh")]
    sources += [*ROOT.glob("python/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named
    assert named <= set(PAGES)


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [p for p in PAGES if p.startswith("docs/") and f"| [{p}]({p}) |" not in readme] == []
