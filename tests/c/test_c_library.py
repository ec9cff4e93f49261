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
C99 = ["cc", "-std=c99", "-O1", "-pedantic", "-Wall", "-Wextra", "-Werror"]
LINK = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-lcornerturn"]
DENSE = "1 4\n2 5\n3 6\n1 2 3\n4 5 6\n"

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
needs_pkg_config = pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")


def run(*command, libraries=(PREFIX / "lib",)):
    path = os.pathsep.join([*map(str, libraries), os.environ.get("LD_LIBRARY_PATH", "")])
    env = {**os.environ, "LD_LIBRARY_PATH": path, "PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig"}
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
    assert run("cc", *flags, "-fsyntax-only", PREFIX / "include/cornerturn.h") == ""


def test_the_library_exports_exactly_what_the_header_declares():
    declared = re.findall(r"^[^/\s].*?(\w+)\(", (PREFIX / "include/cornerturn.h").read_text(), re.M)
    symbols = run("nm", "--dynamic", "--defined-only", "-j", PREFIX / "lib/libcornerturn.so")
    assert sorted(symbols.split()) == sorted(declared)
    assert all(name.startswith("cornerturn_") for name in declared)


def test_what_was_released_is_unchanged():
    assert run("cc", "-std=c11", "-Werror", "-fsyntax-only", LINK[0], HERE / "released.c") == ""
    dynamic = run("readelf", "--dynamic", PREFIX / "lib/libcornerturn.so")
    assert "[libcornerturn.so.0]" in dynamic
    assert "NODELETE" in dynamic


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
    assert run(program, libraries=[PREFIX / "lib", emulator]).endswith(" passed\n")


def test_an_emulated_driver_with_no_gpu_has_a_status_of_its_own(build, tmp_path, monkeypatch):
    source = tmp_path / "missing.c"
    source.write_text("""
        #include <cornerturn.h>
        #include <stdio.h>
        int main(void) {
          char bytes[2];
          cornerturn_matrix matrix = {1, 1, 1, 0, 0};
          int status = cornerturn_cuda_transpose(bytes, bytes + 1, &matrix, NULL);
          return puts(cornerturn_last_error()), status != CORNERTURN_NO_DEVICE;
        }""")
    monkeypatch.setenv("EMULATED_DEVICES", "0")
    said = run(build("cc", source, *LINK), libraries=[PREFIX / "lib", os.environ["EMULATOR"]])
    assert said.startswith("there is no GPU")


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
