"""The ops that move data agree with PyTorch, on views too, and hold at their edges."""

import numpy as np
import pytest

import kgen
from kgen.ir.forms import forms_of
from kgen.runtime.arrays import Abstract
from kgen.schedule.stages import plan_stages
from kgen.spec.library import Library

torch = pytest.importorskip("torch")

from catalogue import movement_table, token_table  # noqa: E402 (they import torch)
from catalogue.test_against_torch import assert_agrees  # noqa: E402

CALLS = movement_table.CALLS + token_table.CALLS
FIRST_CALLS = {call.name: call for call in reversed(CALLS)}


def as_view(array):
    """The same values in Fortran order, backwards, with gaps, and off the buffer's start."""
    buffer = np.zeros([2 * size + 1 for size in array.shape], array.dtype, order="F")
    view = buffer[(*[slice(-2, None, -2)] * array.ndim, ...)]
    view[...] = array
    return view


def listed(results):
    return () if results is None else results if isinstance(results, tuple) else (results,)


# Each layout is another kernel to compile, so one call of each op has views and the rest do not.
@pytest.mark.parametrize("call", CALLS, ids=str)
def test_op(call):
    lay_out = as_view if call is FIRST_CALLS[call.name] else np.copy
    arrays = [None if array is None else lay_out(array) for array in call.arrays]
    tensors = [None if array is None else torch.tensor(array) for array in call.arrays]
    results = getattr(kgen.ops, call.name)(*arrays, **call.keywords)
    expected = call.peer(*tensors)
    pairs = zip((*listed(results), *arrays), (*listed(expected), *tensors), strict=True)
    for ours, theirs in pairs:
        if theirs is not None:
            assert_agrees(ours, theirs, call.atol)


def test_only_ops_that_need_a_workspace_have_one():
    library, needing = Library(), set()
    for name in FIRST_CALLS:
        spec = library.from_catalogue(name)
        for form in forms_of(spec, library):
            is_wide = "f32" in form.program.domain.variables.get("T", ["f32"])
            is_plain = not form.constants.get("deterministic")
            if is_wide and is_plain and plan_stages(spec, form.program).workspaces:
                needing.add(name)
    # Two shift data within a tensor, and a bag is counted once for all its columns.
    assert needing == {"kv_cache_compact", "causal_conv1d_update", "embedding_bag"}


@pytest.mark.parametrize("name", ["transpose", "nchw_to_nhwc", "nhwc_to_nchw"])
def test_a_change_of_layout_gives_c_order(name):
    plan = getattr(kgen.ops, name).plan(Abstract((4, 4, 4, 4), "f32"))
    assert tuple(plan.outputs["y"].strides) == (64, 16, 4, 1)


def test_no_rows_through_a_packed_gate():
    x = np.zeros((0, 4096), np.float16)
    assert kgen.ops.swiglu(x).shape == (0, 2048)
    assert not kgen.ops.swiglu.plan(x).launches


def test_dilation_with_padding():
    x = np.array([1, 9, 2, 8, 3, 7, 4, 6, 5], np.float32)
    y = kgen.ops.max_pool1d(x, 2, 1, padding=1, dilation=2)
    assert y.tolist() == [9, 2, 9, 3, 8, 4, 7, 5, 6]


@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 1e-6), (np.float16, 2.0**-11)])
def test_the_sine_of_a_large_angle(dtype, atol):
    x = np.array([[[1, 0, 0, 0]]], dtype)
    y = kgen.ops.rope_from_base(x, offset=131071)
    np.testing.assert_allclose(y[0, 0, ::2], [-0.817983, -0.575242], rtol=0, atol=atol)


@pytest.mark.parametrize("batch", [(65539, 1), (1, 65539)], ids=str)
def test_batch_axes_past_the_grid_limit(batch):
    x = np.random.default_rng(0).standard_normal((*batch, 2, 3), np.float32)
    padded = torch.nn.functional.pad(torch.tensor(x), (1, 0, 0, 1), "reflect")
    assert_agrees(kgen.ops.pad2d(x, 1, 0, 0, 1, mode="reflect"), padded)
    pooled = torch.nn.functional.max_pool2d(torch.tensor(x), 2, 1)
    assert_agrees(kgen.ops.max_pool2d(x, 2, 1), pooled)


def test_steps_with_a_rolling_state_give_the_whole_convolution():
    x, weight = movement_table.floats(2, 3, 6), movement_table.floats(3, 4)
    state = np.zeros((2, 3, 4), np.float32)
    steps = [kgen.ops.causal_conv1d_update(x[..., t].copy(), weight, state=state) for t in range(6)]
    np.testing.assert_allclose(np.stack(steps, -1), kgen.ops.causal_conv1d(x, weight), atol=2e-6)


def test_rope_in_place_on_part_of_each_head():
    x, (cos, sin) = token_table.Q.copy(), (table[:, :3] for table in token_table.TABLES)
    expected = token_table.rope(*map(torch.tensor, (x, cos, sin)))
    kgen.ops.rope_inplace(cos, sin, x=x[..., :6])
    assert_agrees(x, expected, 2e-6)


@pytest.mark.parametrize("index", [-1, 5])
def test_an_id_outside_the_table_is_an_error(index):
    with pytest.raises(IndexError, match=r"embedding.*'v'"):
        kgen.ops.embedding(np.array([0, index]), np.zeros((5, 3), np.float32))


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("pad", {"left": 4, "right": 0, "mode": "reflect"}, r"requires left <.*left = 4"),
        ("max_pool1d", {"kernel_size": 2, "stride": 1, "padding": 2}, "padding = 2"),
        ("slice", {"step": 0}, "step = 0"),
    ],
)
def test_what_pytorch_refuses_is_refused(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        getattr(kgen.ops, name).plan(Abstract((2, 4), "f32"), **keywords)


def test_an_unknown_mode_is_named_beside_the_known_ones():
    with pytest.raises(kgen.SpecError, match=r"mode is 'mirror'\n.*replicate"):
        kgen.ops.pad(np.zeros(4, np.float32), 1, 0, mode="mirror")


@pytest.mark.parametrize("sources", [(1, 0), (2, 0)])
def test_puts_of_slices_read_the_tensor_as_it_was(tmp_path, sources):
    """The form that rope_inplace takes, which is one launch if it reads only what it writes."""
    puts = "".join(f"  x.put(old{n}, n={n})\n" for n in range(2))
    reads = "".join(f"  old{n} = x.at(n={source})\n" for n, source in enumerate(sources))
    (tmp_path / "op.yaml").write_text(f"updates:\n  x: T[n, d]\ncompute: |\n{reads}{puts}")
    op, x = kgen.load(tmp_path / "op.yaml"), movement_table.floats(3, 50)
    expected = x[[*sources, 2]]
    op(x)
    np.testing.assert_array_equal(x, expected)
    assert 2 in sources or len(op.plan(x).launches) == 1
