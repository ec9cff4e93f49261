"""The package as a whole: its imports, its command, its examples, and threads and processes."""

import ast
import doctest
import graphlib
import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

import cornerturn as ct
from backends import assert_same, noise


def python(*arguments, **env):
    command = [sys.executable, *map(textwrap.dedent, map(str, arguments))]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env, timeout=60)


def test_no_framework_is_imported():
    script = """
        import sys, cornerturn
        loaded = lambda: print(sorted({"numpy", "torch", "cupy", "jax"} & set(sys.modules)))
        loaded()
        import numpy
        cornerturn.transpose(numpy.eye(2))
        loaded()"""
    assert python("-c", script).stdout == "[]\n['numpy']\n"


def test_no_module_imports_one_that_imports_it():
    root, imports = Path(ct.__file__).parents[1], {}
    for file in root.glob("cornerturn/**/*.py"):
        module = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        imported = imports[module] = set()
        # This also finds the imports inside functions.
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "cornerturn._jax" in imports["cornerturn._libraries"]
    graphlib.TopologicalSorter(imports).prepare()


def test_only_the_public_names_show():
    assert [name for name in dir(ct) if name[0] != "_" and name != "dask"] == ct.__all__


def test_the_examples_in_the_docstrings():
    for name in ct.__all__:
        assert ">>>" in getattr(ct, name).__doc__
    for module in {ct.__name__} | {getattr(ct, name).__module__ for name in ct.__all__}:
        failed, attempted = doctest.testmod(sys.modules[module])
        assert (failed, attempted > 0) == (0, True)


def test_the_stubs_match_the_native_module():
    stubs = (resources.files(ct) / "_native.pyi").read_text()
    names = [name for name in [*dir(ct._native), *dir(ct._native.Library)] if name[0] != "_"]
    assert [name for name in names if f"{name}(" not in stubs and f"{name}:" not in stubs] == []
    assert (resources.files(ct) / "py.typed").is_file()


def test_the_command(tmp_path):
    assert python("-m", "cornerturn", "--version").stdout == f"cornerturn {ct.__version__}\n"
    np.save(path := tmp_path / "matrix.npy", array := noise((5, 3), "f4"))
    assert python("-m", "cornerturn", "transpose", path, path).returncode == 0
    assert_same(np.load(path), array.T)
    assert python("-m", "cornerturn", "transpose", tmp_path / "absent.npy", path).returncode == 1
    assert python("-m", "cornerturn", "transpose").returncode == 2


def test_children_and_grandchildren_of_fork_have_threads():
    script = """
        import os, signal, numpy as np, cornerturn as ct
        x = np.arange(2000 * 1500, dtype="i4").reshape(2000, 1500)
        for generation in range(3):
            signal.alarm(30)
            right = np.array_equal(ct.transpose_inplace(ct.transpose(x)), x)
            print(right, ct.explain(x).endswith("3 threads"), flush=True)
            if child := os.fork():
                os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))"""
    done = python("-c", script, RAYON_NUM_THREADS="3")
    assert (done.stdout, done.returncode) == ("True True\n" * 3, 0)


def test_one_setting_limits_the_threads_of_every_call():
    script = """
        import sys, threading, numpy as np, cornerturn as ct
        from pathlib import Path
        before, callers = len(list(Path("/proc/self/task").iterdir())), set()
        x = np.ones((2000, 1500), "f4")
        ct.transpose_inplace(ct.interleave(ct.transpose_many([x, x])))
        print(len(list(Path("/proc/self/task").iterdir())) - before)

        class Store:
            shape, dtype, chunks = x.shape, x.dtype, (100, 1500)
            def __getitem__(self, index):
                callers.add(threading.get_ident())
                return x[index]
        ct.transpose_stored(Store(), np.empty_like(x.T), memory="8M")
        print(callers == {threading.get_ident()})"""
    if not Path("/proc/self/task").is_dir():
        pytest.skip("needs /proc, to count threads")
    # A pool of one worker may be started, but is never given work.
    assert python("-c", script, RAYON_NUM_THREADS="1").stdout in ("0\nTrue\n", "1\nTrue\n")
    assert python("-c", script, RAYON_NUM_THREADS="3").stdout == "3\nFalse\n"


def test_another_thread_runs_during_a_call():
    x, out = np.ones((3000, 3000), "f4"), np.zeros((3000, 3000), "f4")
    started, seen = threading.Event(), []
    other = threading.Thread(target=lambda: (started.wait(), seen.append(True)))
    # With so long an interval, only a call that gives the GIL up lets the other thread run.
    interval = sys.getswitchinterval()
    other.start()
    sys.setswitchinterval(1000)
    try:
        started.set()
        for _ in range(200):
            if not seen:
                ct.transpose(x, out=out, threads=1)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_many_threads_at_once(library):
    arrays = [noise((700 + seed, 800), "f4", seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ct.transpose, map(library.put, arrays)))
    for result, array in zip(results, arrays, strict=True):
        assert_same(library.get(result), array.T)
