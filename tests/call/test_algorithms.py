"""Products, attention and transforms, called in the ways that only the host can get wrong."""

import numpy as np
import pytest

from kgen import binding, ops
from kgen.emit.binding import render_binding
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import A100, H100
from kgen.runtime.tuning import posing


def whole(*shape):
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype(np.float32)


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 4), (3, 0, 4), (3, 4, 0)])
def test_a_product_may_be_empty_or_have_no_terms(m, k, n):
    out = np.full((m, n), np.nan, np.float32)
    np.testing.assert_array_equal(ops.matmul(whole(m, k), whole(k, n), out=out), np.zeros((m, n)))


def test_a_product_may_replace_its_operand():
    torch = pytest.importorskip("torch")
    a, b, other = (torch.tensor(whole(20, 20) + n) for n in range(3))
    wanted = a @ b
    for out in other, other, a:  # the second call takes the short path, which the third must leave
        assert torch.equal(ops.matmul(a, b, out=out), wanted)


def test_a_new_axis_goes_where_the_old_one_was():
    x = whole(8, 3)
    assert_close(ops.rfft(x, axis=0), np.fft.rfft(x, axis=0))


def test_a_lazy_conjugate_is_read_and_written():
    torch = pytest.importorskip("torch")
    z = torch.view_as_complex(torch.tensor(whole(3, 8, 2)))
    out = torch.empty_like(z)
    for x, y in (z, out), (z, out), (z.conj(), out), (z, out.conj()):
        ops.fft(x, out=y)
        assert_close(y.resolve_conj(), torch.fft.fft(x))


def test_complex_numbers_may_be_aligned_only_to_their_parts():
    z = whole(49)[1:].view(np.complex64).reshape(3, 8)
    wanted = np.fft.fft(z)
    ops.fft(z, out=z)
    assert_close(z, wanted)


@pytest.mark.parametrize(
    ("name", "given", "made"),
    [("rfft", "f64", "c128"), ("rfft", "f32", "c64"), ("irfft", "c128", "f64")],
)
def test_a_result_is_as_precise_as_its_input(name, given, made):
    (output,) = getattr(ops, name).plan(Abstract((2, 8), given)).outputs.values()
    assert output.dtype_name == made


def test_dtype_names_the_result_even_if_an_optional_input_has_fixed_it():
    x, scale = Abstract((8, 16), "f8e4m3"), Abstract((8,), "f32")
    arguments = x, x, scale, scale, Abstract((8,), "bf16")
    assert ops.scaled_linear.plan(*arguments, dtype="bf16").outputs["y"].dtype_name == "bf16"
    with pytest.raises(TypeError, match="dtype= is f16, but 'bias' is bf16"):
        ops.scaled_linear.plan(*arguments, dtype="f16")


def test_a_binding_holds_tables_that_are_alike(tmp_path):
    manifest = ops.linear.manifest
    (tmp_path / "linear.py").write_text(text := render_binding(manifest, ""))
    (tmp_path / "linear.cu").touch()
    assert repr(binding.read(tmp_path / "linear.py").manifest.methods) == repr(manifest.methods)
    assert text.count('"name": "mma"') == 1


def test_only_a_convolution_follows_the_order_of_its_first_operand():
    def strides(op, *arrays):
        return op.plan(*arrays).outputs["y"].strides

    last, weight = Abstract((2, 4, 6, 6), "f32", (144, 1, 24, 4)), Abstract((3, 4, 3, 3), "f32")
    assert strides(ops.conv2d, last, weight) == (48, 1, 12, 3)
    assert strides(ops.conv2d, Abstract((2, 4, 6, 6), "f32"), weight) == (48, 16, 4, 1)
    assert strides(ops.matmul, last, Abstract((6, 5), "f32")) == (120, 30, 5, 1)


def test_a_channels_last_image_is_read_along_its_channels_whatever_the_weight():
    image, weight = Abstract((2, 8, 6, 6), "f16", (288, 1, 48, 8)), Abstract((3, 8, 3, 3), "f16")
    facts = ops.conv2d.plan(image, weight).launches[0].values
    assert (facts["k"].inner, facts["left"].k.reach) == (8, 8)


@pytest.mark.parametrize("card", [A100, H100])
@pytest.mark.parametrize(
    "strides", [(1 << 40, 1), (0, 1), (-128, 1), (128, -1), (1, 1 << 40), (0, 0), (129, 1)]
)
def test_strides_that_no_tensor_map_takes_still_have_a_kernel(card, strides):
    odd, dense = Abstract((128, 128), "bf16", strides), Abstract((128, 128), "bf16")
    heads, plain = (Abstract((1, 1, *a.shape), "bf16", (0, 0, *a.strides)) for a in (odd, dense))
    plans = [
        *(posing(ops.matmul, card).plan(*pair) for pair in [(odd, dense), (dense, odd)]),
        posing(ops.attention, card).plan(heads, heads, heads),
        posing(ops.attention, card).plan(plain, plain, heads),
    ]
    for plan in plans:
        assert {own.values["index_bits"] for own in plan.launches} == {32 << (1 << 40 in strides)}


def on_gpu(torch, name, *shapes):
    """The op, its arguments, and a function of the same meaning."""
    dtype = torch.complex64 if name == "fft" else torch.float16
    torch.manual_seed(0)
    arguments = [torch.randn(shape, dtype=dtype, device="cuda") for shape in shapes]

    def attention(q, k, v):
        return (q.float() @ k.float().mT / q.shape[-1] ** 0.5).softmax(-1) @ v.float()

    peers = {"fft": torch.fft.fft, "matmul": lambda a, b: a.float() @ b.float()}
    return getattr(ops, name), arguments, peers.get(name, attention)


def assert_near(found, wanted):
    assert (found - wanted).abs().max() <= 2e-3 * wanted.abs().max()


@pytest.mark.gpu
@pytest.mark.parametrize(
    "call",
    [
        ("matmul", (70_000, 32, 16), (70_000, 16, 32)),
        ("attention", *[(70_000, 1, 4, 16)] * 3),
        ("fft", (70_000, 16)),
    ],
    ids=lambda call: call[0],
)
def test_there_may_be_more_batches_than_a_grid_has_rows(call):
    op, arguments, peer = on_gpu(pytest.importorskip("torch"), *call)
    assert_near(op(*arguments), peer(*arguments))


USUAL = [
    ("matmul", (3, 256, 128), (3, 128, 256)),
    ("matmul", (3, 2, 8192), (3, 8192, 64)),
    ("attention", *[(3, 2, 256, 64)] * 3),
    ("attention", (3, 2, 1, 64), *[(3, 2, 2048, 64)] * 2),
    ("fft", (3, 256)),
]


@pytest.mark.gpu
@pytest.mark.parametrize("call", USUAL, ids=lambda call: f"{call[0]}{call[1]}")
def test_batches_may_lie_beyond_32_bits(call):
    torch = pytest.importorskip("torch")
    op, arguments, peer = on_gpu(torch, *call)
    wanted, step = peer(*arguments), 2**30 + 2**22
    if torch.cuda.mem_get_info()[0] < 2.2 * step * arguments[0].itemsize:
        pytest.skip("needs more device memory")
    memory = torch.empty(2 * step + 2**23, dtype=arguments[0].dtype, device="cuda")
    *far, out = (
        memory.as_strided(own.shape, (step, *own.stride()[1:]), place << 20).copy_(own)
        for place, own in enumerate([*arguments, torch.zeros_like(wanted).contiguous()])
    )
    assert_near(op(*far, out=out), wanted)


@pytest.mark.gpu
@pytest.mark.parametrize("call", USUAL, ids=lambda call: f"{call[0]}{call[1]}")
def test_a_first_call_may_be_captured(call):
    torch = pytest.importorskip("torch")
    op, arguments, peer = on_gpu(torch, *call)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = op(*arguments)
    for _ in range(2):
        for argument in arguments:
            argument.normal_()
        graph.replay()
        assert_near(found, peer(*arguments))
