"""Conversions under PyTorch's autograd, compiler and tracers."""

import numpy as np
import pytest

import cornerturn as ct
from conversions import converted
from numeric import COMPLEX, REAL, assert_same_numbers, numbers
from test_conversions import REFUSED
from test_torch import compiled

torch = pytest.importorskip("torch")


@pytest.fixture
def randn(pytorch):
    torch.manual_seed(0)
    return lambda *shape, **options: torch.randn(*shape, device=pytorch.device, **options)


def assert_gradients(function, *inputs):
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs)


@pytest.mark.parametrize("shape", [(), (4, 1, 1), (2, 1), (3,)])
def test_gradients_reach_x_and_the_scale_and_the_offset(randn, shape):
    x, scale, offset = (
        randn(sides, dtype=torch.float64, requires_grad=True) for sides in ((2, 3, 4), shape, shape)
    )

    def function(x, scale, offset):
        return ct.transpose(x, (2, 0, -2), flip=(0, 2), scale=scale, offset=offset)

    assert_gradients(function, x, scale, offset)
    assert_gradients(lambda x: function(x, 0.3, 2), x)


@pytest.mark.parametrize("conj", [False, True])
def test_complex_gradients(randn, conj):
    x, scale = (randn(sides, dtype=torch.complex128, requires_grad=True) for sides in ((2, 3), ()))
    assert_gradients(lambda x, scale: ct.transpose(x, scale=scale, conj=conj), x, scale)
    assert_gradients(lambda x, scale: ct.transpose(x, scale=scale.real, conj=conj), x, scale)
    assert_gradients(lambda x: ct.transpose(x.conj(), scale=2 - 3j, conj=conj), x)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float64], ids=str)
def test_a_gradient_comes_back_in_the_type_of_x(randn, dtype):
    x, weights = randn(5, 7, requires_grad=True), randn(7, 5).to(dtype)
    ct.transpose(x, dtype=dtype, scale=0.5).backward(weights)
    assert torch.equal(x.grad, (weights.double().T * 0.5).float())
    assert not ct.transpose(x, dtype=torch.int8).requires_grad


def test_lazy_conjugation_and_negation(randn):
    z = randn(5, 7, dtype=torch.complex64)
    out = torch.empty_like(z.T, dtype=torch.complex128).conj()
    ct.transpose(z.conj()._neg_view(), dtype="complex128", scale=torch.tensor(2j).conj(), out=out)
    assert torch.equal(out, (z.conj().T * 2j).to(out.dtype))
    assert torch.equal(ct.transpose(z.conj(), conj=True), z.T)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiles_to_one_graph_with_gradients(pytorch, randn, dynamic):
    def function(x, scale):
        y = ct.transpose(x * 2, (2, 0, 1), flip=0, dtype="float64", scale=scale, offset=-1)
        return ct.transpose(y, dtype=torch.float16, scale=0.25, offset=[0.5, 1.5, 0.1]) + 1

    traced = compiled(function, pytorch, fullgraph=True, dynamic=dynamic)
    for shape in [(2, 4, 3), (5, 6, 3)]:
        x, scale = randn(*shape, requires_grad=True), randn(3, 1, 1)
        results = [traced(x, scale), function(x, scale)]
        weights = torch.randn_like(results[0])
        assert torch.equal(*results)
        assert torch.equal(*(torch.autograd.grad(each, x, weights)[0] for each in results))


def test_both_compiled_graphs_use_our_kernel(randn):
    from torch._dynamo.testing import AotEagerAndRecordGraphs

    torch.compiler.reset()
    seen = AotEagerAndRecordGraphs()
    function = torch.compile(lambda x: ct.transpose(x, dtype="bfloat16", scale=3), backend=seen)
    function(randn(2, 3, requires_grad=True)).backward(randn(3, 2).bfloat16())
    graphs = [*seen.fw_graphs, *seen.bw_graphs]
    assert ["ops.cornerturn.convert" in graph.code for graph in graphs] == [True, True]


def test_out_compiles_and_refuses_gradients(pytorch, randn):
    def function(x, scale, out):
        return ct.transpose(x, dtype=out.dtype, scale=scale, out=out)

    x, scale, out = randn(4, 6), randn(4), randn(6, 4).half()
    compiled(function, pytorch, fullgraph=True)(x, scale, out)
    assert torch.equal(out, (x.T * scale).half())
    with pytest.raises(RuntimeError, match="scale requires grad"):
        function(x, scale.requires_grad_(), out)


def test_the_operators_pass_pytorchs_own_checks(randn):
    x, scale = randn(2, 3, requires_grad=True), randn(2)
    ct.transpose(x)
    rest = ([1, 0], [0], torch.float16, scale, None, None, [0.5], False, None)
    for operator, arguments in [
        (torch.ops.cornerturn.convert, (x, *rest)),
        (torch.ops.cornerturn.convert_into, (randn(3, 2).half(), x.detach(), *rest)),
    ]:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("source", REAL + COMPLEX)
def test_pytorchs_own_operators_give_the_same_bits(pytorch, source):
    """They stand in under `torch.func` and in exported models."""
    array = numbers((2, 50, 60), source)
    scaled = {"scale": 0.3 - 2j, "conj": True} if source in COMPLEX else {"scale": 0.3, "offset": 1}
    for target in REAL if source in REAL else COMPLEX:
        for options in {"dtype": target}, {"dtype": target, **scaled}:
            result = torch.vmap(ct.transpose)(pytorch.put(array), **options)
            expected = converted(array.transpose(0, 2, 1), **options)
            assert_same_numbers(pytorch.get(result), expected)


def test_an_exported_model_has_no_operator_of_ours(randn):
    class Model(torch.nn.Module):
        def forward(self, x):
            return ct.transpose(x, dtype="float16", scale=0.5)

    exported = torch.export.export(Model(), (x := randn(3, 4),), strict=False)
    assert "ops.cornerturn" not in exported.graph_module.code
    assert torch.equal(exported.module()(x), (x.T * 0.5).half())


@pytest.mark.parametrize(("source", "options", "error", "cause"), REFUSED)
def test_refusals_where_no_kernel_runs(source, options, error, cause):
    with pytest.raises(error, match=cause):
        ct.transpose(torch.empty(4, 6, dtype=getattr(torch, source), device="meta"), **options)


def test_subnormals_are_kept_while_pytorch_flushes_them():
    x, scale = torch.from_numpy(np.full((600, 1000), 3, "i4").view("f4")), torch.tensor(2.0)
    torch.set_flush_denormal(True)
    try:
        result = ct.transpose(x, scale=scale)
    finally:
        torch.set_flush_denormal(False)
    assert (result.view(torch.int32) == 6).all()


@pytest.mark.gpu
def test_each_replay_of_a_graph_reads_the_scale_anew():
    x, scale = torch.randn(385, 1000, device="cuda"), torch.ones(385, device="cuda")
    graph, offset = torch.cuda.CUDAGraph(), torch.tensor(0.5)
    with torch.cuda.graph(graph):
        result = ct.transpose(x, dtype="float16", scale=scale, offset=offset)
    scale.normal_()
    graph.replay()
    assert torch.equal(result, (x.T * scale + 0.5).half())
    with pytest.raises(ValueError, match="scale is on the device cuda:0, but x is on cpu"):
        ct.transpose(x.cpu(), scale=scale)
    with pytest.raises(ValueError, match="out overlaps scale"):
        ct.transpose(x, scale=(out := x.new_ones(1000, 385))[0], out=out)
