"""`axis=` as a tuple or None, and `keepdims=`, mean what they do in NumPy."""

import inspect

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from kgen import binding, ops
from kgen.cli import main
from kgen.errors import BackendError
from kgen.runtime import relayout
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends import nvrtc

BLOCK = np.random.default_rng(0).standard_normal((3, 4, 5), np.float32)
REVERSE = """
    inputs: {source: "T[..., n]"}
    updates: {total: "T[..., n]"}
    outputs: {y: "T[..., n]"}
    compute: |
      y = source.at(n=size(n) - 1 - n)
      total = total + n
"""


def scattered(rng, array):
    """The same values, with the dimensions in any order, some reversed and some with gaps."""
    order, steps = rng.permutation(array.ndim), rng.choice([1, 1, 1, -1, 2], array.ndim)
    shape = np.multiply(array.shape, abs(steps))[order]
    buffer = np.zeros(shape, array.dtype).transpose(np.argsort(order))
    view = buffer[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = array
    return view


def as_rows(x, axes):
    """With those dimensions flattened and last, and the function that undoes it."""
    last = range(x.ndim - len(axes), x.ndim)
    moved = np.moveaxis(x, axes, last)
    rows = moved.reshape(*moved.shape[: last.start], -1)
    return rows, lambda y: np.moveaxis(y.reshape(moved.shape), last, axes)


def draws(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        shape = rng.choice([1, 2, 3, 5], rng.integers(0, 5))
        x = scattered(rng, np.asarray(rng.standard_normal(shape), np.float32))
        axes = sorted(rng.permutation(x.ndim)[: rng.integers(0, x.ndim + 1)].tolist())
        axis = tuple(int(a - x.ndim * rng.integers(2)) for a in rng.permutation(axes))
        yield rng, x, axes, None if len(axes) == x.ndim else axis


def test_reductions_over_random_axes_and_layouts():
    for rng, x, axes, axis in draws(1, 12):
        keepdims = bool(rng.integers(2))
        wanted = x.sum(axis, keepdims=keepdims)
        assert_allclose(ops.sum(x, axis=axis, keepdims=keepdims), wanted, atol=1e-5, strict=True)
        out = scattered(rng, np.zeros(wanted.shape, np.int64))
        ops.argmax(x, axis=axis, keepdims=keepdims, out=out)
        assert_array_equal(out, as_rows(x, axes)[0].argmax(-1).reshape(out.shape))


def test_a_norm_over_random_axes_and_layouts():
    for rng, x, axes, axis in draws(2, 8):
        weight = np.asarray(rng.standard_normal([x.shape[a] for a in axes]), np.float32)
        rows, restore = as_rows(x, axes)
        wanted = weight.ravel() * rows / np.sqrt(np.square(rows).mean(-1, keepdims=True) + 0.5)
        y = ops.rms_norm(x, scattered(rng, weight), eps=0.5, axis=axis)
        assert_allclose(y, restore(wanted), rtol=1e-5, strict=True)


@pytest.mark.parametrize("staged", [False, True])
def test_positions_count_in_c_order_over_random_axes_and_layouts(make, host_gpu, staged):
    op = make(REVERSE, host_gpu if staged else None)
    for rng, x, axes, axis in draws(3, 8):
        rows, restore = as_rows(x, axes)
        total, out = scattered(rng, x), scattered(rng, x) if rng.integers(2) else None
        y = op(x, total, axis=axis, out=out)
        assert_array_equal(y, restore(rows[..., ::-1]), strict=True)
        assert_array_equal(total, restore(rows + np.arange(rows.shape[-1], dtype="f4")))


def test_an_output_may_be_written_over_its_input():
    x = BLOCK.copy()
    ops.flip(x, axis=(0, 2), out=x)
    assert_array_equal(x, BLOCK[::-1, :, ::-1])


def test_an_axis_of_another_length_is_one_dimension_where_the_first_was():
    y = ops.tile(BLOCK, 2, axis=(0, 2))
    assert_array_equal(y, np.tile(as_rows(BLOCK, [0, 2])[0], 2).T, strict=True)


def test_a_split_dimension_is_split_after_it_is_flattened():
    codes, scale = ops.quantize_groups(BLOCK, 5, dtype="i8", axis=(0, 2))
    assert codes.shape == BLOCK.shape
    assert_allclose(scale, abs(BLOCK).max(2) / 127, rtol=1e-6, strict=True)


def test_a_tensor_of_lower_rank_is_counted_in_the_broadcast_shape():
    mask = np.arange(20).reshape(4, 5) % 3 > 0
    e = np.where(mask, np.exp(BLOCK), 0)
    y = ops.masked_softmax(BLOCK, mask, axis=(1, 2))
    assert_allclose(y, e / e.sum((1, 2), keepdims=True), rtol=1e-5)


def test_keepdims_leaves_inputs_and_whole_outputs_alone():
    x = Abstract((3, 4, 5), "f32")
    plan = ops.softmax_lse.plan(x, axis=1, keepdims=True)
    assert [a.shape for a in plan.outputs.values()] == [(3, 4, 5), (3, 1, 5)]
    plan = ops.cross_entropy.plan(x, Abstract((3, 4), "i64"), keepdims=True)
    assert plan.outputs["loss"].shape == (3, 4, 1)


def test_empty_dimensions():
    x = np.zeros((2, 3, 0), np.float32)
    assert_array_equal(ops.sum(x, axis=(0, 2), keepdims=True), np.zeros((1, 3, 1)))
    assert ops.max(x, axis=(0, 1)).shape == (0,)
    with pytest.raises(ValueError, match="max needs an element"):
        ops.max(x, axis=None)


@pytest.mark.parametrize("name", ["sum", "var_mean", "argmax", "softmax", "layer_norm"])
@pytest.mark.parametrize("axis", [(0, 2), (1, 3), None])
def test_rows_are_read_where_they_are(name, axis):
    sliced = Abstract((8, 16, 30, 30), "f16", (16384, 1024, 32, 1))
    assert not getattr(ops, name).plan(sliced, axis=axis).relayouts


def test_only_what_cannot_be_walked_as_one_axis_is_copied():
    x = Abstract((3, 4, 5), "f32")
    assert not ops.flip.plan(x, axis=(1, 2)).workspaces
    assert ops.flip.plan(x, axis=(0, 2)).workspace_bytes == x.nbytes


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"axis": (0, 3)}, ValueError, r"axis is \(0, 3\), but 'x' broadcasts to rank 3"),
        ({"axis": (0, -3)}, ValueError, "names a dimension of 'x' twice"),
        ({"axis": (0, 1.0)}, TypeError, "an axis is an integer, a tuple of them or None"),
        ({"axis": ""}, TypeError, "an axis is an integer"),
        ({"keepdims": "no"}, TypeError, "keepdims= must be True or False"),
        ({"keepdims": True, "out": BLOCK[..., 0]}, ValueError, r"must have shape \(3, 4, 1\)"),
    ],
)
def test_bad_options(keywords, error, message):
    with pytest.raises(error, match=message):
        ops.sum(BLOCK, **keywords)


def test_every_tensor_must_have_the_chosen_dimensions():
    with pytest.raises(ValueError, match=r"'n' is \(5, 4\) there and \(4, 5\) in 'x'"):
        ops.rms_norm(BLOCK, BLOCK[0].T, axis=(1, 2))
    with pytest.raises(ValueError, match=r"with axis=\(1, 2\) takes 2 dimension"):
        ops.rms_norm(BLOCK, BLOCK[0].ravel(), axis=(1, 2))
    with pytest.raises(ValueError, match="an op with lists takes one integer"):
        ops.concat([BLOCK, BLOCK], axis=None)


def test_repeated_calls_on_torch_tensors_take_the_shortcut(make, general_calls, device):
    torch = pytest.importorskip("torch")
    op, x = make("sum"), torch.tensor(BLOCK, device=device)
    calls = [{"axis": a, "keepdims": k} for a in [1, (0, 2), None] for k in (False, True)]
    for keywords in [{}, *calls, *calls]:
        wanted = BLOCK.sum(**{"axis": -1, **keywords})
        assert_allclose(op(x, **keywords).cpu().numpy(), wanted, atol=1e-5, strict=True)
    assert len(general_calls) == 1 + len(calls)


def test_a_repeated_call_copies_again(device):
    torch = pytest.importorskip("torch")
    for step in range(3):
        x = torch.tensor(BLOCK + step, device=device)
        assert torch.equal(ops.flip(x, axis=(0, 2)), x.flip(0, 2))


def test_the_copy_compiles_for_a_gpu():
    try:
        nvrtc.version()
    except BackendError as error:
        pytest.skip(str(error))
    assert nvrtc.compile_cubin(relayout.source(), ["relayout<kg::u16, 3>"], "sm_90")


def test_a_binding_takes_them(tmp_path):
    assert CliRunner().invoke(main, ["build", "max", "-o", str(tmp_path)]).exit_code == 0
    assert "keepdims=keepdims" in (tmp_path / "max.py").read_text()
    op = binding.read(tmp_path / "max.py")
    assert inspect.signature(op).parameters["keepdims"].default is False
    assert_array_equal(op(BLOCK, axis=(0, 2), keepdims=True), BLOCK.max((0, 2), keepdims=True))


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("sum --shape 6,7,8 --set axis=0,2 --set keepdims=true", "f32[1, 7, 1]"),
        ("sum --shape 6,7,8 --set axis=None", "f32[]"),
        ("add_rms_norm --shape 6,7,8 --set axis=0,2", "f32[6, 8]"),
        ("cross_entropy --shape 6,7,8 --set axis=1", "i32[6, 8]"),
        ("flip --shape 6,7,8 --set axis=0,2", "copy of x"),
    ],
)
def test_explain_takes_them(options, shown):
    result = CliRunner().invoke(main, ["explain", *options.split()])
    assert result.exit_code == 0, result.output
    assert shown in result.output
