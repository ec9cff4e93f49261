"""Tests that compare cornerturn with other tools. `cargo xtask test` runs them."""

import os
import subprocess

import pytest

# These need a real GPU. The GPU bundle's run.sh names them.
collect_ignore = ["gpu"]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if a test is skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture
def cornerturn():
    """Runs the binary that $CORNERTURN names."""
    program = os.environ["CORNERTURN"]
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True, text=True)
