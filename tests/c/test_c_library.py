"""The C library as installed under $CORNERTURN_PREFIX, from programs that a user would write."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
PREFIX = Path(os.environ["CORNERTURN_PREFIX"])
HEADER = PREFIX / "include/cornerturn.h"
LIBDIR = PREFIX / "lib"
C99 = ["cc", "-std=c99", "-O1", "-pedantic", "-Wall", "-Wextra", "-Werror"]
LINK = [f"-I{PREFIX}/include", f"-L{LIBDIR}", "-lcornerturn"]
DENSE = "1 4\n2 5\n3 6\n1 2 3\n4 5 6\n"

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
needs_pkg_config = pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")


def run(*command, libraries=(LIBDIR,)):
    path = os.pathsep.join([*map(str, libraries), os.environ.get("LD_LIBRARY_PATH", "")])
    env = {**os.environ, "LD_LIBRARY_PATH": path, "PKG_CONFIG_PATH": f"{LIBDIR}/pkgconfig"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def build(tmp_path):
    def build(*command):
        run(*command, "-o", tmp_path / "program")
        return tmp_path / "program"

    return build


def pkg_config(*options):
    # A GPU bundle is unpacked elsewhere than it was installed.
    return run("pkg-config", f"--define-variable=prefix={PREFIX}", *options, "cornerturn").split()


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(language, standard):
    flags = ["-x", language, f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    assert run("cc", *flags, "-fsyntax-only", HEADER) == ""


def declared_functions():
    return re.findall(r"^[^/\s].*?(\w+)\(", HEADER.read_text(), re.M)


def test_the_library_exports_exactly_what_the_header_declares():
    declared = declared_functions()
    symbols = run("nm", "--dynamic", "--defined-only", "-j", LIBDIR / "libcornerturn.so")
    assert sorted(symbols.split()) == sorted(declared)
    assert all(name.startswith("cornerturn_") for name in declared)


def test_what_was_released_is_unchanged():
    assert run("cc", "-std=c11", "-Werror", "-fsyntax-only", LINK[0], HERE / "released.c") == ""
    dynamic = run("readelf", "--dynamic", LIBDIR / "libcornerturn.so")
    assert "[libcornerturn.so.0]" in dynamic
    assert "NODELETE" in dynamic


def test_every_name_in_the_header_is_held_to_its_released_form():
    header, released = HEADER.read_text(), (HERE / "released.c").read_text()
    expanded = run("cc", "-E", LINK[0], HERE / "released.c")
    assert sorted(re.findall(r"_Generic\((\w+)", expanded)) == sorted(declared_functions())

    constants = re.findall(r"^(?:#define| ) CORNERTURN_(?!VERSION)(\w+) ", header, re.M)
    assert sorted(re.findall(r"^CONSTANT\((\w+)", released, re.M)) == sorted(constants)

    structs = dict(re.findall(r"^typedef struct (\w+) \{(.*?)^\}", header, re.M | re.S))
    assert sorted(re.findall(r"^SIZE\((\w+)", released, re.M)) == sorted(structs)
    for name, body in structs.items():
        fields = re.findall(r"^  [^/]*?(\w+);$", body, re.M)
        assert re.findall(rf"^(?:FIELD|NEXT_INT)\({name}, (\w+)", released, re.M) == fields


@needs_pkg_config
def test_the_header_and_the_library_have_the_version_of_the_package(build, tmp_path):
    source = tmp_path / "version.c"
    source.write_text("""
        #include <cornerturn.h>
        #include <stdio.h>
        #if CORNERTURN_VERSION_MAJOR + CORNERTURN_VERSION_MINOR + CORNERTURN_VERSION_PATCH > 0
        int main(void) {
          printf("%s %s %d.%d.%d", cornerturn_version(), CORNERTURN_VERSION,
                 CORNERTURN_VERSION_MAJOR, CORNERTURN_VERSION_MINOR, CORNERTURN_VERSION_PATCH);
          return 0;
        }
        #endif""")
    assert run(build(*C99, source, *LINK)).split() == pkg_config("--modversion") * 3


@needs_pkg_config
def test_the_dense_example(build):
    assert run(build(*C99, EXAMPLES / "dense.c", *pkg_config("--cflags", "--libs"))) == DENSE


@needs_pkg_config
def test_the_static_library(build):
    flags = pkg_config("--static", "--cflags", "--libs")
    flags[flags.index("-lcornerturn")] = "-l:libcornerturn.a"
    assert run(build(*C99, EXAMPLES / "dense.c", *flags, "-s"), libraries=()) == DENSE


def test_the_bit_rows_example(build):
    assert run(build(*C99, EXAMPLES / "bit_rows.c", *LINK)).splitlines() == [
        "80000000 00000000 00000000 00000000",
        "ffffffff ffe00000 00000000 00000000",
        "ffffffff ffffffff fffff800 00000000",
        "ffffffff ffffffff ffffffff fffffffe",
    ]


@needs_pkg_config
def test_every_host_call(build):
    [version] = pkg_config("--modversion")
    assert run(build(*C99, HERE / "calls.c", *LINK)) == f"{version} passed\n"


def test_workers_are_named_and_take_no_signal(build, monkeypatch):
    monkeypatch.setenv("RAYON_NUM_THREADS", "3")
    assert run(build(*C99, HERE / "signals.c", *LINK, "-pthread")) == "3 workers\n" * 2


def test_every_cuda_call_on_an_emulated_gpu(build):
    emulator = os.environ["EMULATOR"]
    program = build(*C99, "-DON_GPU", HERE / "calls.c", *LINK, f"{emulator}/libcuda.so.1")
    assert run(program, libraries=[LIBDIR, emulator]).endswith(" passed\n")


def test_an_emulated_driver_with_no_gpu_has_a_status_of_its_own(build, monkeypatch):
    monkeypatch.setenv("EMULATED_DEVICES", "0")
    program = build(*C99, HERE / "no_device.c", *LINK)
    assert run(program, libraries=[LIBDIR, os.environ["EMULATOR"]]).startswith("there is no GPU")


@needs_nvcc
def test_the_cuda_example_builds(build):
    program = build("nvcc", "-c", EXAMPLES / "pitched_image.cu", LINK[0])
    assert " U cornerturn_cuda_transpose_in_place\n" in run("nm", program)


@pytest.mark.gpu
def test_the_cuda_example_on_a_gpu(build):
    assert run(build("nvcc", EXAMPLES / "pitched_image.cu", *LINK)) == "4099x4099: 0 wrong pixels\n"


@pytest.mark.gpu
def test_every_cuda_call_on_a_gpu(build):
    program = build("nvcc", "-DON_GPU", HERE / "calls.c", *LINK, "-lcuda")
    assert run(program).endswith(" passed\n")


@pytest.mark.gpu
def test_beside_the_cuda_runtime_on_a_gpu(build):
    assert run(build("nvcc", HERE / "cuda_runtime.cu", *LINK, "-lcuda")) == "passed\n"
