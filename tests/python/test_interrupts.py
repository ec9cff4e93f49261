"""An exception during a call in place leaves `x` as it was, or comes after `x` is assigned."""

import ctypes
import functools
import gc
import itertools
import random
import signal
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import backends
import cornerturn as ct
from backends import assert_same, noise
from test_dense import permutations, views
from test_package import python
from test_packed import reference, words_for


class Timeout(Exception):
    pass


def time_out(*_):
    raise Timeout


@pytest.fixture(autouse=True, scope="module")
def _handlers():
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGALRM)}
    # A job in the background starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The first call runs Python code to find NumPy's C API, and would take a signal too soon.
    ct.transpose(np.eye(2))
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture(autouse=True)
def _no_collections():
    """Python drops what a handler raises inside a finalizer, or in Hypothesis's callback."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def _plain_calls():
    """Skips under a frame hook, which PyTorch 2.7 leaves behind if compiled code raises."""
    api = ctypes.PyDLL(None)
    get_state, get_hook = api.PyInterpreterState_Get, api._PyInterpreterState_GetEvalFrameFunc
    get_state.restype = get_hook.restype = ctypes.c_void_p
    default = ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p).value
    if get_hook(ctypes.c_void_p(get_state())) != default:
        pytest.skip("a frame evaluation hook makes Python run handlers after every call")


def signalling(numbers):
    """A method that sends these signals and returns 1. It is all C, so no handler runs in it."""
    statuses = map(ctypes.CDLL(None)["raise"], numbers)
    return staticmethod(functools.partial(next, map((1).__add__, map(sum, [statuses]))))


def interrupt(library, patch, numbers=(signal.SIGALRM,)):
    """Has signals arrive between a call's last Python code and its move. Returns its `threads`."""
    adapters = {
        "Torch": "cornerturn._torch.memory._Torch.mark_written",
        "CuPy": "cornerturn._cupy._CuPy.mark_written",
    }
    if last_call := adapters.get(type(library).__name__):
        patch.setattr(last_call, signalling(numbers))
        return None
    return type("Threads", (), {"__index__": signalling(numbers)})()


@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((2, 3), ct.transpose_inplace),
        ((301, 301), ct.transpose_inplace),
        ((2503, 2003), ct.transpose_inplace),
        ((170, 190, 210), lambda x, **more: ct.transpose_inplace(x, (1, 2, 0), **more)),
        ((170, 190, 210), lambda x, **more: ct.to_order(x, "F", inplace=True, **more)),
        ((1024, 32), lambda x, **more: ct.transpose_packed_inplace(x, bit_order="msb", **more)),
        ((9600, 131), lambda x, **more: ct.transpose_packed_inplace(x, bit_order="msb", **more)),
    ],
)
def test_the_move_is_turned_back(mutable, monkeypatch, shape, call):
    array = noise(shape, "i4")
    x, had_moved = mutable.put(array), []

    def handler(*_):
        had_moved.append(not np.array_equal(mutable.get(x), array))
        raise Timeout

    signal.signal(signal.SIGALRM, handler)
    with pytest.raises(Timeout):
        call(x, threads=interrupt(mutable, monkeypatch))
    assert had_moved == [True]
    assert_same(mutable.get(x), array)


@given(case=permutations(least_side=1), data=st.data())
def test_any_view_is_turned_back(mutable, case, data):
    shape, axes = case
    outer_shape, view = data.draw(views(shape, mutable))
    array = noise(outer_shape, "i2")
    try:
        ct.transpose_inplace(view(mutable.put(array), mutable.permute), axes)
    except ValueError:
        return
    outer = mutable.put(array)
    x = view(outer, mutable.permute)
    signal.signal(signal.SIGALRM, time_out)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Timeout):
        ct.transpose_inplace(x, axes, threads=interrupt(mutable, patch))
    assert_same(mutable.get(outer), array)


@pytest.mark.parametrize("bits", [1, 2, 4])
@pytest.mark.parametrize(
    ("batch", "side", "dtype"), [((), 1001, "u1"), ((3, 2), 333, "i8"), ((), 13, "i2")]
)
@pytest.mark.usefixtures("_plain_calls")
def test_padding_bits_come_back_or_the_call_finishes(
    mutable, monkeypatch, batch, side, dtype, bits
):
    words = words_for(side, dtype, bits)
    expected = noise((*batch, side, words + 1), dtype)
    room = mutable.put(expected)
    x, result = room[..., :words], None
    signal.signal(signal.SIGALRM, time_out)
    threads = interrupt(mutable, monkeypatch)
    with pytest.raises(Timeout):  # noqa: PT012
        result = ct.transpose_packed_inplace(x, bit_order="lsb", bits=bits, threads=threads)
        signal.getsignal(signal.SIGALRM)
    # A call that returns in microseconds keeps no copy of the padding, and so is not turned back.
    is_quick = side == 13 or mutable.device == "cuda"
    assert (result is not None) == is_quick
    if is_quick:
        expected[..., :words] = reference(expected[..., :words], side, "lsb", bits)
    assert_same(mutable.get(room), expected)


def test_a_handler_that_returns_lets_the_call_finish(mutable, monkeypatch):
    array, seen = noise((300, 200), "f4"), []
    signal.signal(signal.SIGALRM, lambda number, _: seen.append(number))
    result = ct.transpose_inplace(mutable.put(array), threads=interrupt(mutable, monkeypatch))
    assert seen == [signal.SIGALRM]
    assert_same(mutable.get(result), array.T)


def test_a_second_signal_waits_until_the_array_is_back(mutable, monkeypatch):
    array = noise((2503, 2003), "f4")
    x = mutable.put(array)
    signal.signal(signal.SIGALRM, time_out)
    # Both are pending when the move ends. The first raises, and leaves the second for later.
    threads = interrupt(mutable, monkeypatch, [signal.SIGINT, signal.SIGALRM])
    with pytest.raises(Timeout) as raised:  # noqa: PT012
        try:
            ct.transpose_inplace(x, threads=threads)
        finally:
            signal.raise_signal(signal.SIGURG)
    assert isinstance(raised.value.__context__, KeyboardInterrupt)
    assert_same(mutable.get(x), array)


@pytest.mark.usefixtures("_plain_calls")
def test_no_moment_of_a_call_loses_the_result(mutable):
    array, moments = noise((5, 7), "i4"), random.Random(0)
    x = ct.transpose_inplace(mutable.put(array.T))
    signal.signal(signal.SIGALRM, time_out)
    for _ in range(1000):
        try:
            signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, 1e-4))
            for _ in itertools.count():
                x = ct.to_order(x, "F", inplace=True)
                x = ct.to_order(x, "C", inplace=True)
                x = ct.transpose_inplace(x)
        except Timeout:
            assert_same(mutable.get(x), array if x.shape == array.shape else array.T)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
@pytest.mark.parametrize(
    ("shape", "axes"),
    # The last needs more scratch on its way back.
    [((300, 700), (1, 0)), ((2503, 2003), (1, 0)), ((170, 190, 210), (2, 1, 0))],
)
def test_turning_back_needs_no_more_memory(shape, axes):
    script = f"""
        import ctypes, functools, resource, signal, numpy as np, cornerturn as ct
        array = np.arange(np.prod({shape}), dtype="i4").reshape({shape})
        x = ct.transpose(array.T)
        limits = resource.getrlimit(resource.RLIMIT_AS)

        def handler(*_):
            resource.setrlimit(resource.RLIMIT_AS, (0, limits[1]))
            raise KeyboardInterrupt

        signal.signal(signal.SIGINT, handler)
        statuses = map(ctypes.CDLL(None)["raise"], [signal.SIGINT])
        one = staticmethod(functools.partial(next, map((1).__add__, statuses)))
        try:
            ct.transpose_inplace(x, {axes}, threads=type("Threads", (), dict(__index__=one))())
        except KeyboardInterrupt:
            resource.setrlimit(resource.RLIMIT_AS, limits)
            print(np.array_equal(x, array))"""
    # With this, freed scratch goes back to the system, and cannot be had again.
    done = python("-c", script, MALLOC_MMAP_THRESHOLD_="131072")
    assert done.stdout == "True\n", done.stderr


@pytest.mark.gpu
@pytest.mark.usefixtures("_plain_calls")
def test_a_gpu_turns_back_within_the_scratch_that_it_has(monkeypatch):
    library = backends.make("cupy-cuda")

    def refuse(_bytes):
        raise MemoryError

    def handler(*_):
        library.cupy.cuda.set_allocator(refuse)
        raise Timeout

    signal.signal(signal.SIGALRM, handler)
    allocator = library.cupy.cuda.get_allocator()
    for shape in itertools.permutations((170, 190, 210)):
        array = noise(shape, "i4")
        x = library.put(array)
        with pytest.raises(Timeout):
            ct.transpose_inplace(x, threads=interrupt(library, monkeypatch))
        library.cupy.cuda.set_allocator(allocator)
        assert_same(library.get(x), array)


@pytest.mark.parametrize(
    "call", [ct.transpose_inplace, lambda x: ct.to_order(x, "F", inplace=True)]
)
def test_no_view_is_made_after_the_move(call):
    class Watchful(np.ndarray):
        def __array_finalize__(self, other):
            assert memory.tobytes() == array.tobytes()

    array = noise((30, 20), "i4")
    memory = array.copy()
    call(memory.view(Watchful))
    assert memory.tobytes() == array.T.tobytes()
