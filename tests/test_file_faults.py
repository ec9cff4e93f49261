"""Full disks, signals and stalled pipes, none of which may lose a file or leave one behind."""

import contextlib
import os
import pty
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc and LD_PRELOAD")

MATRIX = np.random.default_rng(1).integers(0, 256, (1500, 1000), np.uint8)
DATA, TURNED, EARLIER = MATRIX.tobytes(), MATRIX.T.tobytes(), b"earlier"
RAW = ["--shape", "autox1000", "--dtype", "u8"]
SECONDS = 20

# Stands between the program and the C library, and acts on the words in $FAULTS.
SHIM = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has(const char *fault) { return strstr(getenv("FAULTS"), fault) != NULL; }

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  if (has("named") && (flags & O_TMPFILE) == O_TMPFILE) return errno = EOPNOTSUPP, -1;
  int mode = va_arg(rest, int);
  if (has("modes") && (flags & O_CREAT)) dprintf(1, "%o ", mode);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t pwrite64(int file, const void *bytes, size_t len, off64_t offset) {
  static int count;
  if (++count == 3 && has("full")) return errno = ENOSPC, -1;
  if (count == 3 && has("signal")) raise(atoi(getenv("FAULTS")));
  return syscall(SYS_pwrite64, file, bytes, len, offset);
}

int sync_file_range(int file, off64_t offset, off64_t len, unsigned flags) {
  if (has("lost") && (flags & SYNC_FILE_RANGE_WAIT_BEFORE)) return errno = EIO, -1;
  return has("missing") ? (errno = ENOSYS, -1) : 0;
}

int fsync(int file) {
  struct stat synced, out;
  fstat(file, &synced), stat("out", &out);
  if (has("trace")) dprintf(1, "%s:%ld ", S_ISDIR(synced.st_mode) ? "dir" : "file", out.st_size);
  if (has("unsynced")) return errno = EIO, -1;
  if (has("late")) raise(SIGINT);
  return 0;
}
"""


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    command = ["cc", "-w", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=SHIM, text=True, check=True)
    return lambda faults: os.environ | {"LD_PRELOAD": str(library), "FAULTS": faults}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.setenv("CORNERTURN", os.path.abspath(os.environ["CORNERTURN"]))
    monkeypatch.chdir(tmp_path)
    Path("in").write_bytes(DATA)
    Path("out").write_bytes(EARLIER)


@contextlib.contextmanager
def start(*arguments, ignored=(), file_bytes=None, **options):
    command = ["env", "--default-signal=INT,HUP"]
    command += [f"--ignore-signal={number:d}" for number in ignored]
    command += ["prlimit", f"--fsize={file_bytes}"] if file_bytes else []
    command += [os.environ["CORNERTURN"], "transpose", *arguments, *RAW]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def run(*arguments, data=None, **options):
    with start(*arguments, **options) as process:
        stdout, stderr = process.communicate(data, SECONDS)
    return process.returncode, stdout, stderr.decode()


def assert_untouched(*others):
    assert sorted(os.listdir()) == sorted(["in", "out", *others])
    assert (Path("in").read_bytes(), Path("out").read_bytes()) == (DATA, EARLIER)


def wait_until(holds):
    deadline = time.monotonic() + SECONDS
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("staging", ["nameless", "named"])
@pytest.mark.parametrize("memory", ["512K", "16K"])
@pytest.mark.parametrize("output", ["out", "in", "new", "new.gz"])
def test_a_disk_that_fills_midway(shim, output, memory, staging):
    status, _, error = run("in", output, "--memory", memory, env=shim(f"full {staging}"))
    assert status == 1
    assert "No space left on device" in error
    assert f"cannot write {output}:" in error or "another directory with --temp-dir" in error
    assert_untouched()


@pytest.mark.parametrize("output", ["out", "in", "new.gz"])
def test_a_limit_on_the_size_of_files(output):
    status, _, error = run("in", output, file_bytes=100_000)
    assert (status, error) == (
        1,
        f"cornerturn: cannot write {output}: File too large (os error 27)\n",
    )
    assert_untouched()


@pytest.mark.parametrize(("fault", "status"), [("lost", 1), ("missing", 0)])
def test_a_failed_write_back_is_reported_though_the_last_sync_succeeds(shim, fault, status):
    # Only an output of more than 128 MiB waits for the disk before its end.
    with open("large", "wb") as file:
        file.truncate(150_000_000)
    actual, _, error = run("large", "out", "--axes", "0,1", env=shim(fault))
    os.remove("large")
    assert actual == status
    if status:
        assert "cannot write out: Input/output error" in error
        assert_untouched()
    else:
        assert os.path.getsize("out") == 150_000_000
        os.remove("out")


def test_a_full_device():
    status, _, error = run("in", "/dev/full")
    assert status == 1
    assert "cannot write /dev/full: No space left on device" in error
    assert stat.S_ISCHR(os.stat("/dev/full").st_mode)


@pytest.mark.parametrize(("output", "blamed"), [("out", "out"), ("-", "a temporary file in .")])
def test_space_is_checked_first(output, blamed):
    with open("hole", "wb") as hole:
        hole.truncate((shutil.disk_usage(".").free // 1000 + (1 << 23)) * 1000)
    # Should the check fail, the limit stops the program before it fills the disk.
    status, data, error = run(
        "hole", output, "--memory", "4K", "--temp-dir", ".", file_bytes=1 << 20
    )
    assert (status, data) == (1, b"")
    assert f"cannot write {blamed}: " in error
    assert "are needed, and its disk has" in error
    assert_untouched("hole")


@pytest.mark.parametrize("staging", ["nameless", "named"])
@pytest.mark.parametrize("output", ["out", "in"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_midway(shim, name, output, staging):
    number = signal.Signals[name].value
    outcome = run("in", output, "--memory", "512K", env=shim(f"{number} signal {staging}"))
    assert outcome == (-number, b"", "")
    left = [path.name for path in Path().glob(".cornerturn-*")]
    assert len(left) == ((name, staging) == ("SIGKILL", "named"))
    assert_untouched(*left)


def test_a_signal_that_the_caller_ignores(shim):
    env = shim(f"{signal.SIGHUP.value} signal")
    assert run("in", "out", "--memory", "512K", env=env, ignored=[signal.SIGHUP])[0] == 0
    assert Path("out").read_bytes() == TURNED


@pytest.mark.parametrize(("fault", "status"), [("unsynced", 1), ("late", -signal.SIGINT)])
def test_a_fault_during_the_sync(shim, fault, status):
    assert run("in", "out", env=shim(fault))[0] == status
    assert_untouched()


@pytest.mark.parametrize("staging", ["nameless", "named"])
def test_the_file_is_synced_before_the_rename_and_the_directory_after(shim, staging):
    Path("out").chmod(0o604)
    trace = run("in", "out", env=shim(f"trace {staging}"))[1].decode().split()
    assert trace == [f"file:{len(EARLIER)}", f"dir:{len(TURNED)}"]
    assert run("in", "new", env=shim(staging), umask=0o027)[0] == 0
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path().glob("*[tw]")}
    assert modes == {"out": 0o604, "new": 0o640}
    assert sorted(os.listdir()) == ["in", "new", "out"]


def test_nobody_can_open_a_replacement_before_it_has_its_mode(shim):
    Path("out").chmod(0o640)
    assert run("in", "out", env=shim("modes named"), umask=0) == (0, b"600 ", "")


@pytest.mark.parametrize("files", ["- out", "fifo out", "in -", "in fifo", "in /dev/stdout"])
def test_a_signal_ends_a_wait_on_a_pipe(files):
    os.mkfifo("fifo")

    def is_waiting():
        status = Path(f"/proc/{process.pid}/status").read_text()
        caught = int(status.split("SigCgt:")[1].split()[0], 16)
        return "(sleeping)" in status and caught >> (signal.SIGTERM - 1) & 1

    with start(*files.split()) as process:
        wait_until(is_waiting)
        process.terminate()
        assert process.wait(SECONDS) == -signal.SIGTERM
    assert_untouched("fifo")


def test_fifos_are_read_and_written():
    for name in ("from", "to"):
        os.mkfifo(name)
    with start("from", "to", "--memory", "64K") as process, open("to", "rb") as result:
        Path("from").write_bytes(DATA)
        assert (result.read(), process.wait(SECONDS)) == (TURNED, 0)
    assert Path("to").is_fifo()


def test_an_input_that_is_not_in_the_page_cache():
    with open("in", "rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert run("in", "-", "--memory", "1M") == (0, TURNED, "")


def test_standard_output_may_not_be_the_input():
    with open("in", "r+b") as same:
        status, _, error = run("in", "-", stdout=same)
    assert status == 2
    assert "would be overwritten while it is read" in error
    assert_untouched()


def test_a_file_on_standard_input_is_read_from_where_it_stands():
    with open("in", "rb", buffering=0) as rest:
        rest.seek(1000)
        assert run("-", "-", stdin=rest) == (0, MATRIX[1:].T.tobytes(), "")


def test_a_terminal_shows_the_progress():
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 4096))
        return text in shown

    # Each stage stalls on its pipe until it has been seen.
    with start("-", "-", stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        wait_until(lambda: shows(b"reading"))
        process.stdin.write(DATA)
        process.stdin.close()
        wait_until(lambda: all(map(shows, [b"transposing [", b"B/s", b" left"])))
        assert (process.stdout.read(), process.wait(SECONDS)) == (TURNED, 0)
    os.close(screen)
    os.close(terminal)
