"""Tests that compare cornerturn with other tools. `cargo xtask test` runs them."""

import functools
import os
import subprocess
import sys

import pytest

# These need a real GPU. The GPU bundle's run.sh names them.
collect_ignore = ["gpu"]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks its tool")
    parser.addoption("--gpu", action="store_true", help="also run the tests that need a real GPU")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("gpu") and not config.getoption("--gpu"):
            item.add_marker(pytest.mark.skip(reason="needs a real GPU, and --gpu"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    left_out = item.get_closest_marker("gpu") and not item.config.getoption("--gpu")
    if report.skipped and item.config.getoption("--no-skips") and not left_out:
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.skipped and collector.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.fixture
def cornerturn():
    """Runs the binary that $CORNERTURN names."""
    program = os.environ["CORNERTURN"]
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True, text=True)


@pytest.fixture
def peak_mib():
    """Runs that binary, which must succeed, and gives its peak resident memory."""
    if sys.platform != "linux":
        pytest.skip("only Linux gives the peak in KiB")
    # A child's peak starts at its parent's, so a small parent runs it.
    launcher = (
        "import os, sys; _, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1],"
        "sys.argv[1:]), 0); print(usage.ru_maxrss / 1024); sys.exit(status != 0)"
    )
    command = [sys.executable, "-S", "-I", "-c", launcher, os.environ["CORNERTURN"]]
    return lambda *arguments: float(subprocess.check_output([*command, *arguments]))


@pytest.fixture
def transposer(cornerturn, tmp_path):
    """For an extension, a function from a file's bytes and options to those of its transpose."""

    def transpose(extension, contents, *options):
        source, target = tmp_path / f"in.{extension}", tmp_path / f"out.{extension}"
        source.write_bytes(contents)
        done = cornerturn("transpose", source, target, *options)
        assert (done.returncode, done.stderr) == (0, "")
        return target.read_bytes()

    return lambda extension: functools.partial(transpose, extension)
