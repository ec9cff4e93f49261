"""The CMake package, and the options of `cargo xtask install-c`."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from test_c_library import C99, DENSE, HERE, LIBDIR, PREFIX, needs_pkg_config, pkg_config, run

needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")


def install(*options):
    if not (shutil.which("cargo") and (HERE.parents[1] / "xtask").exists()):
        pytest.skip("needs Cargo and the project's source")
    command = ["cargo", "xtask", "install-c", "--cpu-only", *options]
    # Optimising would take minutes.
    env = os.environ | {"CARGO_PROFILE_RELEASE_OPT_LEVEL": "0"}
    return subprocess.run(command, cwd=HERE, env=env, capture_output=True, text=True)


def installed(*options):
    done = install(*options)
    assert done.returncode == 0, done.stderr


def link_with_cmake(built, *options):
    """Builds the user's project, runs its programs, and says which files it used."""
    run("cmake", "-S", HERE / "cmake", "-B", built, *options)
    commands = run("cmake", "--build", built, "--verbose")
    assert run(built / "shared", libraries=()) == run(built / "static", libraries=()) == DENSE
    assert "libcornerturn" not in run("readelf", "--dynamic", built / "static")
    assert "[libcornerturn.so.0]" in run("readelf", "--dynamic", built / "shared")
    return commands


@needs_cmake
def test_cmake_links_the_shared_and_the_static_library_after_a_move(tmp_path):
    moved = tmp_path / "another prefix"
    for directory in ("include", "lib"):
        shutil.copytree(PREFIX / directory, moved / directory, symlinks=True)
    commands = link_with_cmake(tmp_path / "built", f"-DCMAKE_PREFIX_PATH={moved}")
    assert f"{moved}/include" in commands
    assert f"{PREFIX}/" not in commands


@needs_cmake
@needs_pkg_config
def test_cmake_finds_only_a_release_that_will_do(tmp_path):
    [version] = pkg_config("--modversion")
    major, minor, patch = map(int, version.split("."))
    oldest, later = f"{major}.0", f"{major}.{minor}.{patch + 1}"

    def finds(wanted, pointer_bytes=None):
        with TemporaryDirectory(dir=tmp_path) as project:
            Path(project, "CMakeLists.txt").write_text(f"""
                cmake_minimum_required(VERSION 3.19)
                project(user NONE)
                set(CMAKE_SIZEOF_VOID_P {pointer_bytes or ""})
                find_package(cornerturn {wanted} QUIET PATHS "{LIBDIR}/cmake" NO_DEFAULT_PATH)
                message(STATUS "found: ${{cornerturn_FOUND}}")""")
            return "found: 1" in run("cmake", "-S", project, "-B", f"{project}/built")

    served = ["", oldest, version, f"{version} EXACT", f"{oldest}...{version}"]
    assert [wanted for wanted in served if not finds(wanted)] == []
    refused = [later, major + 1, f"{later} EXACT", f"{oldest}...<{version}", "0...0.0.1"]
    assert [wanted for wanted in refused if finds(wanted)] == []
    assert not finds(version, pointer_bytes=2)


@needs_cmake
@needs_pkg_config
@pytest.mark.parametrize("libdir", ["lib64", "./lib/triple/", "/opt/ct/lib/triple"])
def test_a_libdir_in_the_prefix_may_be_staged_and_moved(tmp_path, libdir):
    installed("--prefix", "/opt/ct", "--libdir", libdir, "--destdir", tmp_path)
    meant = Path("/opt/ct", libdir)
    staged = tmp_path / meant.relative_to("/")
    link_with_cmake(tmp_path / "built", f"-Dcornerturn_DIR={staged}/cmake/cornerturn")

    package = staged / "pkgconfig/cornerturn.pc"
    flags = run("pkg-config", "--cflags", "--libs", package).split()
    assert flags == ["-I/opt/ct/include", f"-L{meant}", "-lcornerturn"]
    moved = f"--define-variable=prefix={tmp_path}/opt/ct"
    assert run("pkg-config", moved, "--variable=libdir", package) == f"{staged}\n"


@needs_cmake
@needs_pkg_config
def test_a_libdir_may_be_outside_the_prefix(tmp_path):
    libdir = tmp_path / "libraries"
    installed("--prefix", tmp_path / "prefix", "--libdir", libdir)
    link_with_cmake(tmp_path / "built", f"-Dcornerturn_DIR={libdir}/cmake/cornerturn")
    flags = run("pkg-config", "--cflags", "--libs", libdir / "pkgconfig/cornerturn.pc").split()
    assert flags == [f"-I{tmp_path}/prefix/include", f"-L{libdir}", "-lcornerturn"]


def test_a_libdir_that_climbs_is_refused(tmp_path):
    done = install("--prefix", tmp_path / "prefix", "--libdir", "../lib")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "without `..`" in done.stderr


def test_a_library_for_the_cpu_has_every_function_but_no_gpu_code(tmp_path):
    installed("--prefix", tmp_path)
    small, whole = tmp_path / "lib/libcornerturn.so", LIBDIR / "libcornerturn.so"
    symbols = ("nm", "--dynamic", "--defined-only", "-j")
    assert run(*symbols, small) == run(*symbols, whole)
    for mark in (b".visible .entry", b"libcuda.so"):
        assert (mark in small.read_bytes(), mark in whole.read_bytes()) == (False, True)

    def output_of(source):
        run(*C99, HERE / source, f"-I{tmp_path}/include", small, "-o", tmp_path / "program")
        return run(tmp_path / "program", libraries=[small.parent])

    assert output_of("calls.c").endswith(" passed\n")
    assert "has no GPU support" in output_of("no_device.c")
