"""What only PyTorch's tensors have: more dtypes, lazy flags, gradients, tracers and versions."""

import runpy
from pathlib import Path

import pytest

import cornerturn as ct

torch = pytest.importorskip("torch")
# PyTorch 2.16 has it no more.
JIT_TRACE = [torch.jit.trace] if hasattr(torch.jit, "trace") else []


@pytest.fixture
def randn(pytorch):
    torch.manual_seed(0)
    return lambda *shape, **options: torch.randn(*shape, device=pytorch.device, **options)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "complex32", "uint16"]
)
def test_dtypes_that_numpy_lacks(pytorch, name):
    dtype = getattr(torch, name)
    data = torch.randint(256, (33, 65, dtype.itemsize), dtype=torch.uint8, device=pytorch.device)
    x, expected = data.flatten(1).view(dtype), data.transpose(0, 1).flatten(1)
    for result in (ct.transpose(x), ct.transpose_inplace(x.clone())):
        assert result.dtype == dtype
        assert torch.equal(result.view(torch.uint8), expected)


LAZY = {
    "plain": lambda z: z,
    "conjugated": lambda z: z.conj(),
    "negated": lambda z: z._neg_view(),
    "both": lambda z: z.conj()._neg_view(),
}


@pytest.mark.parametrize("lazy", LAZY)
def test_lazy_conjugation_and_negation(randn, lazy):
    x = LAZY[lazy](randn(5, 7, dtype=torch.complex64))
    expected = x.resolve_conj().resolve_neg().T.clone()
    result = ct.transpose(x)
    assert torch.equal(result, expected)
    assert not result.is_conj()
    assert not result.is_neg()
    for make_lazy in LAZY.values():
        out = make_lazy(randn(7, 5, dtype=torch.complex64))
        assert torch.equal(ct.transpose(x, out=out), expected)
    assert torch.equal(ct.to_order(x, "F"), expected.T)
    assert torch.equal(ct.transpose_inplace(x), expected)


def test_the_imaginary_part_of_a_conjugate(randn):
    z = randn(5, 7, dtype=torch.complex64)
    assert torch.equal(ct.transpose(z.conj().imag), -z.imag.T)


def test_lazily_negated_words_are_refused(pytorch):
    words = torch.ones(8, 1, dtype=torch.int8, device=pytorch.device)._neg_view()
    with pytest.raises(ValueError, match="lazily negated"):
        ct.transpose_packed(words, 8, bit_order="msb")
    with pytest.raises(ValueError, match="lazily negated"):
        ct.transpose_packed_inplace(words, bit_order="msb")


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize(
    "function",
    [
        ct.transpose,
        lambda x: ct.transpose(x, (1, -1, 0)),
        lambda x: ct.transpose(x, (1, -1, 0), flip=(0, -2)),
        lambda x: ct.rot90(x, -1),
        lambda x: ct.to_order(x.conj(), "F"),
    ],
)
def test_gradients_of_both_modes_and_orders(randn, function, dtype):
    x = randn(2, 3, 2, dtype=dtype, requires_grad=True)
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, x)


def test_function_transforms(randn):
    x = randn(2, 3, 4, 5)
    mapped = torch.vmap(lambda each: ct.transpose(each, (1, -1, 0)), in_dims=1)(x)
    assert torch.equal(mapped, x.permute(1, 2, 3, 0))
    assert torch.equal(torch.vmap(ct.rot90)(x), x.rot90(1, (1, 2)))
    matrix = x[0, 0]
    assert torch.equal(torch.func.functionalize(ct.transpose)(matrix), matrix.T)
    with pytest.raises(RuntimeError, match="cannot follow a write to out"):
        torch.vmap(lambda each: ct.transpose(each, out=matrix.T))(x[0])
    assert torch.equal(torch.func.jacrev(ct.transpose)(matrix), torch.func.jacrev(torch.t)(matrix))


def test_a_gradient_that_has_no_memory(randn):
    x = randn(3, 4, requires_grad=True)
    ct.transpose(x).sgn().sum().backward()
    assert torch.equal(x.grad, torch.zeros_like(x))


def test_a_subclass_that_wraps_other_tensors(randn):
    from torch.testing._internal.two_tensor import TwoTensor

    x = TwoTensor(randn(3, 4), randn(3, 4))
    assert torch.equal(ct.transpose(x).b, x.b.T)
    with pytest.raises(ValueError, match="TwoTensor has no memory behind it"):
        ct.transpose_inplace(x[1:])


def compiled(function, pytorch, **options):
    torch.compiler.reset()
    # On the CPU, Inductor would spend half a minute in a C++ compiler.
    backend = "inductor" if pytorch.device == "cuda" else "aot_eager"
    return torch.compile(function, backend=backend, **options)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiles_to_one_graph_with_gradients(pytorch, randn, dynamic):
    function = compiled(
        lambda x: ct.to_order(ct.transpose(x * 2, (2, 0, 1)), "F") + 1,
        pytorch,
        fullgraph=True,
        dynamic=dynamic,
    )
    for shape in [(2, 3, 4), (5, 6, 7)]:
        x = randn(*shape, requires_grad=True)
        result = function(x)
        assert torch.equal(result, (x * 2).permute(2, 0, 1) + 1)
        result.backward(weights := torch.randn_like(result))
        assert torch.equal(x.grad, 2 * weights.permute(1, 2, 0))


@pytest.mark.parametrize("dynamic", [False, True])
def test_flips_compile_to_one_graph_with_gradients(pytorch, randn, dynamic):
    def function(x, k, axis, rot90=ct.rot90, transpose=ct.transpose):
        return rot90(transpose(x * 2, (2, 0, 1), flip=axis), k, (1, -1))

    def plain(x, axes, flip):
        return x.permute(axes).flip(flip)

    traced = compiled(function, pytorch, fullgraph=True, dynamic=dynamic)
    for shape, k, axis in [((2, 3, 4), 1, 0), ((5, 6, 7), -1, (-1, 0)), ((5, 6, 7), 2, -2)]:
        x = randn(*shape, requires_grad=True)
        results = [traced(x, k, axis), function(x, k, axis, torch.rot90, plain)]
        weights = torch.randn_like(results[0])
        assert torch.equal(*results)
        assert torch.equal(*(torch.autograd.grad(each, x, weights)[0] for each in results))


@pytest.mark.parametrize(
    ("flip", "error", "cause"),
    [(2, ValueError, "no axis 2"), ((0, -2), ValueError, "repeated"), (0.0, TypeError, "integer")],
)
def test_a_bad_flip_is_refused_where_no_kernel_runs(flip, error, cause):
    with pytest.raises(error, match=cause):
        ct.transpose(torch.empty(2, 3, device="meta"), flip=flip)


def test_both_compiled_graphs_use_our_kernel(randn):
    from torch._dynamo.testing import AotEagerAndRecordGraphs

    torch.compiler.reset()
    function = torch.compile(lambda x: ct.transpose(x), backend=(seen := AotEagerAndRecordGraphs()))
    function(randn(2, 3, requires_grad=True)).backward(randn(3, 2))
    for graph in (*seen.fw_graphs, *seen.bw_graphs):
        assert "ops.cornerturn.transpose" in graph.code
    assert (len(seen.fw_graphs), len(seen.bw_graphs)) == (1, 1)


@pytest.mark.parametrize("transform", ["jacfwd", "grad"])
def test_function_transforms_compile(randn, transform):
    x, weights = randn(2, 3), randn(3, 2)
    derivative = getattr(torch.func, transform)(lambda x: (ct.transpose(x) * weights).sum())
    torch.compiler.reset()
    assert torch.equal(torch.compile(derivative, backend="aot_eager", fullgraph=True)(x), weights.T)


def test_out_compiles_and_the_rest_leave_the_graph(pytorch, randn):
    x, out = randn(4, 6), randn(6, 4)
    compiled(lambda x, out: ct.transpose(x, out=out), pytorch, fullgraph=True)(x, out)
    assert torch.equal(out, x.T)
    compiled(lambda x, out: ct.rot90(x, out=out), pytorch, fullgraph=True)(x, out)
    assert torch.equal(out, x.rot90())
    function = compiled(lambda x: ct.transpose_inplace(x + 1) * 2, pytorch)
    assert torch.equal(function(x), (x.T + 1) * 2)


def test_the_first_tensor_may_be_met_while_compiling():
    from test_package import python

    script = """
        import torch, cornerturn as ct
        torch._dynamo.config.error_on_recompile = True
        function = torch.compile(lambda x: ct.transpose(x), fullgraph=True, backend="eager")
        x = torch.arange(6).view(2, 3)
        print(function(x).tolist(), ct.transpose(x).tolist() == function(x).tolist())"""
    done = python("-W", "error::UserWarning", "-c", script)
    assert done.stdout == "[[0, 3], [1, 4], [2, 5]] True\n", done.stderr


def test_the_operators_pass_pytorchs_own_checks(randn):
    x = randn(2, 3, 4, requires_grad=True)
    ct.transpose(x)
    operators = torch.ops.cornerturn
    for operator, arguments in [
        (operators.transpose, (x, [1, 2, 0], None)),
        (operators.transpose, (x, [1, 2, 0], None, [0, 2])),
        (operators.transpose_into, (x.detach(), [1, 2, 0], randn(3, 4, 2), None)),
        (operators.transpose_into, (x.detach(), [1, 2, 0], randn(3, 4, 2), None, [1])),
    ]:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


def into_out(x):
    return ct.transpose(x, out=x.new_zeros(x.shape[::-1]))


def dispatched(x):
    """A function of another library, which runs with no function mode left on the stack."""
    if torch.overrides.has_torch_function_unary(x):
        return torch.overrides.handle_torch_function(dispatched, (x,), x)
    return ct.transpose(x)


WITH_OPERATORS = [
    lambda x: ct.transpose(x),
    lambda x: ct.to_order(x, "F"),
    lambda x: ct.rot90(x),
    lambda x: ct.transpose(x, flip=1, out=x.new_zeros(x.shape[::-1])),
    into_out,
    dispatched,
]
WITHOUT_OPERATORS = [
    lambda x: ct.transpose_inplace(x + 1),
    lambda x: ct.to_order(x + 1, "F", inplace=True),
    lambda x: ct.transpose_packed(x.view(torch.int32), 32, bit_order="lsb", bits=4),
    lambda x: ct.transpose_packed_inplace(x.view(torch.int32)[:, :1] + 1, bit_order="lsb"),
]


@pytest.mark.parametrize("pre_dispatch", [False, True])
@pytest.mark.parametrize("mode", ["real", "fake", "symbolic"])
def test_make_fx_sees_the_transpose_or_is_refused(randn, mode, pre_dispatch):
    from torch.fx.experimental.proxy_tensor import make_fx

    example, x = randn(3, 4), randn(3, 4)
    for function in WITH_OPERATORS:
        graph = make_fx(function, tracing_mode=mode, pre_dispatch=pre_dispatch)(example)
        assert torch.equal(graph(x), function(x))
    for function in WITHOUT_OPERATORS:
        with pytest.raises(RuntimeError, match="cannot follow a packed call, or one in place"):
            make_fx(function, tracing_mode=mode, pre_dispatch=pre_dispatch)(example)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_what_cannot_be_saved_is_refused(randn):
    def export(function, x):
        model = type("Model", (torch.nn.Module,), {"forward": lambda _, x: function(x)})
        return torch.export.export(model(), (x,), strict=False)

    for trace in [export, *JIT_TRACE]:
        for function in [into_out, *WITHOUT_OPERATORS]:
            with pytest.raises(RuntimeError, match="cannot follow"):
                trace(function, randn(3, 4))
    with pytest.raises(TypeError, match=r"not Proxy; trace with torch\.export or make_fx"):
        torch.fx.symbolic_trace(lambda x: ct.transpose(x))


@pytest.mark.parametrize("function", WITH_OPERATORS + WITHOUT_OPERATORS)
def test_a_function_mode_can_replay_what_it_saw(randn, function):
    calls = []

    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, call, types, arguments=(), keywords=None):
            result = call(*arguments, **(keywords or {}))
            calls.append((call, arguments, keywords or {}, result))
            return result

    example, x = randn(3, 4), randn(3, 4)
    with Recorder():
        recorded = function(example)
    values = {id(example): x}
    for call, arguments, keywords, result in calls:
        replayed = call(*(values.get(id(each), each) for each in arguments), **keywords)
        if isinstance(result, torch.Tensor):
            values[id(result)] = replayed
    assert torch.equal(values[id(recorded)], function(x))


def test_a_default_device_and_meta_tensors(randn):
    x = randn(3, 4)
    expected = [function(x) for function in WITH_OPERATORS + WITHOUT_OPERATORS]
    with torch.device("meta"):
        results = [function(x) for function in WITH_OPERATORS + WITHOUT_OPERATORS]
        assert ct.transpose(torch.empty(3, 4)).shape == (4, 3)
    assert all(map(torch.equal, results, expected))


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda x, o: ct.transpose(x, out=o), "out"),
        (lambda x, o: ct.transpose(x[:2], out=o[:, :2]), "out"),
        (lambda x, o: ct.transpose_inplace(o), "x"),
        (lambda x, o: ct.to_order(o, "F", inplace=True), "x"),
    ],
)
def test_tracers_refuse_a_write_that_autograd_could_not_follow(pytorch, randn, write, name):
    from torch.fx.experimental.proxy_tensor import make_fx

    def loss(x, w):
        write(x, o := w * 2)
        return o.sum()

    x, w = randn(4, 4), randn(4, 4, requires_grad=True)
    for function in loss, compiled(loss, pytorch):
        with pytest.raises(RuntimeError, match=f"{name} requires grad"):
            function(x, w)
    with pytest.raises(RuntimeError):
        compiled(loss, pytorch, fullgraph=True)(x, w)
    with pytest.raises(RuntimeError, match=r"out requires grad|cannot follow .* in place"):
        make_fx(loss)(x, w)


def test_a_graph_that_writes_to_out_refuses_gradients_that_come_later(randn):
    from torch.fx.experimental.proxy_tensor import make_fx

    plain, tracked = randn(4, 4), randn(4, 4, requires_grad=True)
    graph = make_fx(lambda x, w: ct.transpose(x * 2, out=w * 2))(plain, plain.clone())
    for name, arguments in ("x", (tracked, plain)), ("out", (plain, tracked)):
        with pytest.raises(RuntimeError, match=f"{name} requires grad"):
            graph(*arguments)


def test_a_compiled_out_beside_work_that_has_gradients(pytorch, randn):
    x, w = randn(4, 6), randn(6, 4, requires_grad=True)
    loss = compiled(lambda x, w: (into_out(x) * w).sum(), pytorch, fullgraph=True)
    loss(x, w).backward()
    assert torch.equal(w.grad, x.T)


def test_a_parameter_is_a_compiled_out_under_no_grad(pytorch, randn):
    x, out = randn(4, 6), torch.nn.Parameter(randn(6, 4))
    with torch.no_grad():
        compiled(lambda x, out: ct.transpose(x, out=out), pytorch, fullgraph=True)(x, out)
    assert torch.equal(out, x.T)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_model_that_is_saved_needs_only_pytorch(pytorch, randn):
    class Model(torch.nn.Linear):
        def forward(self, x):
            return ct.rot90(ct.transpose(super().forward(x)))

    model, x = Model(4, 5, device=pytorch.device), randn(3, 4)
    # PyTorch 2.7 does not tell a strict export from torch.compile, and so saves our operator.
    modes = (False, True) if torch.__version__ >= "2.11" else (False,)
    exported = [torch.export.export(model, (x,), strict=strict).module() for strict in modes]
    for saved in [*exported, *(trace(model, x) for trace in JIT_TRACE)]:
        assert torch.equal(saved(x), model(x))
        assert "cornerturn::" not in str(saved.graph)
        assert "ops.cornerturn" not in str(saved.graph)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: ct.transpose_inplace(x),
        lambda x: ct.to_order(x, "F", inplace=True),
        lambda x: ct.transpose(torch.ones_like(x), out=x),
        lambda x: ct.transpose_packed_inplace(x.view(torch.int32)[:, :1], bit_order="lsb"),
        lambda x: ct.transpose_packed(
            x[:, :1].int(), 8, bit_order="lsb", out=x.view(torch.int32)[:, :1]
        ),
    ],
)
def test_autograd_notices_a_write_to_what_it_saved(randn, write):
    saved = randn(8, 8)
    loss = (randn(8, 8, requires_grad=True) * saved).sum()
    write(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_writes_that_autograd_could_not_follow(randn):
    tracked, plain = randn(4, 4, requires_grad=True), randn(4, 4)
    before = tracked.detach().clone()
    with pytest.raises(RuntimeError, match="x requires grad"):
        ct.transpose_inplace(tracked)
    with pytest.raises(RuntimeError, match="x requires grad"):
        ct.transpose(tracked, out=plain)
    with pytest.raises(RuntimeError, match="out requires grad"):
        ct.transpose(plain, out=tracked)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match="requires grad"):
        ct.transpose_inplace(torch.autograd.forward_ad.make_dual(plain, before))
    assert torch.equal(tracked, before)
    assert (tracked._version, plain._version) == (0, 0)
    with torch.no_grad():
        assert torch.equal(ct.transpose(plain, out=tracked), plain.T)


def test_inference_tensors(randn):
    with torch.inference_mode():
        x = randn(3, 4)
        expected = x.T.clone()
        x = ct.transpose_inplace(x)
    assert torch.equal(x, expected)
    with pytest.raises(RuntimeError, match="inference tensor"):
        ct.transpose_inplace(x)


def test_tensors_that_are_not_plain_memory(randn):
    with pytest.raises(TypeError, match="sparse"):
        ct.transpose(randn(3, 3).to_sparse())
    with pytest.raises(ValueError, match="the device meta"):
        ct.transpose(randn(3, 3), out=torch.empty(3, 3, device="meta"))
    with pytest.raises(ValueError, match="overlaps itself"):
        ct.transpose(randn(3, 3), out=randn(3, 1).expand(3, 3))
    with pytest.raises(ValueError, match="has gaps"):
        ct.transpose_inplace(randn(3, 1).expand(3, 3))
    freed = randn(3, 3)
    view = freed[1:]
    freed.untyped_storage().resize_(0)
    for x in (freed, view):
        with pytest.raises(ValueError, match="no memory behind it"):
            ct.transpose(x)


def test_the_default_is_pytorchs_number_of_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        assert ct.explain(torch.empty(4096, 4096)).endswith(" 1 thread")
    finally:
        torch.set_num_threads(threads)


def test_the_example(randn):
    solve = runpy.run_path(Path(__file__).parents[2] / "examples/solve.py")["solve"]
    for x, out in [(randn(70, 60), randn(60, 70)), (randn(4200), randn(4200))]:
        solve(x, out, 70, 60)
        assert torch.equal(out.view(60, 70), x.view(70, 60).T)
