"""The Markdown pages: their snippets run as typed and in order, and their links resolve.

Commands that build or install are left to `.ci/packages`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    str(path.relative_to(ROOT)) for at in ("", "docs", "fuzz") for path in (ROOT / at).glob("*.md")
)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
INSTALLS = re.compile(r"^(cargo|pip) .*\n", re.M)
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
    matrix = np.ones((2, 3), "f4")
    save_file({"0.mlp.up.weight": matrix, "lm_head.weight": matrix}, "model.safetensors")
    save_file({"0.experts.up": np.ones((2, 3, 4), "f4")}, "moe.safetensors")
    Path("llama").mkdir()
    save_file({"0.mlp.up.weight": matrix}, "llama/shard.safetensors")
    index = '{"weight_map": {"0.mlp.up.weight": "shard.safetensors"}}'
    Path("llama/model.safetensors.index.json").write_text(index)
    np.savez("data.npz", x_train=np.ones((2, 4, 4, 3), "u1"), y_train=np.arange(2))


def give_files():
    np.lib.format.open_memmap("23170x23170-float32.npy", "w+", "f4", (23170, 23170))  # sparse
    if shutil.which("zstd"):
        shell("zstd -q examples/2x3.npy -o in.npy.zst")


def give_tables():
    shutil.copy("examples/counts.csv", ".")
    Path("calls.vcf").write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\tA\n1\t5\t0/1\n")
    shell("gzip calls.vcf")
    Path("expression.gct").write_text("#1.2\n1\t2\nName\tDescription\tA\tB\ng1\tna\t1\t2\n")
    Path("series_matrix.txt").write_text("!begin\nID_REF\tGSM1\np1\t1\n!end\n")
    Path("cohort.geno").write_text("0129\n2210\n9001\n")


# What a page takes its reader to have. Any other page gets nothing but a fresh clone's examples.
GIVEN = {
    "docs/c.md": lambda: Path(".local").symlink_to(os.environ["CORNERTURN_PREFIX"]),
    "docs/dask.md": lambda: shutil.copy("examples/2x3.npy", "frames.npy"),
    "docs/files.md": give_files,
    "docs/formats.md": give_formats,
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
    script = "".join(snippets(page, "sh")).replace("cargo run --release --", "cornerturn")
    shell(INSTALLS.sub("", script))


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


def test_every_snippet_is_of_a_kind_that_runs_or_is_a_picture():
    tags = {tag for page in PAGES for tag, _ in FENCED.findall((ROOT / page).read_text())}
    assert tags <= {"sh", "console", "python", "rust", "c", "text"}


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


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [p for p in PAGES if p.startswith("docs/") and f"| [{p}]({p}) |" not in readme] == []
