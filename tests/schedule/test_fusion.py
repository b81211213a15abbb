"""What is fused with an algorithm, and what goes through a workspace."""

import numpy as np
import pytest
import yaml

import kgen
from kgen.ir.forms import forms_of
from kgen.schedule.stage import AlgorithmStage
from kgen.schedule.stages import plan_stages
from kgen.spec.library import Library

KEYS = {
    "dtypes": {"T": ["f16", "f32"]},
    "inputs": {"x": "T[m, k]", "w": "T[n, k]", "v": "T[n, k]"},
    "outputs": {"y": "T[m, n]"},
}
Z = "z = dot(x, w, over=k)\n"


@pytest.fixture
def write(tmp_path):
    def make(compute, **keys):
        path = tmp_path / "op.yaml"
        path.write_text(yaml.safe_dump(KEYS | keys | {"compute": compute}, sort_keys=False))
        return path

    return make


@pytest.fixture
def plan(write):
    def make(compute, **keys):
        library = Library()
        (spec,) = library.read(write(compute, **keys))
        return plan_stages(spec, forms_of(spec, library)[0].program)

    return make


def kinds(plan):
    def kind(stage):
        if isinstance(stage, AlgorithmStage):
            return f"{len(stage.members)} {stage.op}"
        return "rows" if stage.row else "other"

    return [kind(stage) for stage in plan.stages]


def test_pointwise_work_and_reads_fuse_on_both_sides(plan):
    (stage,) = plan("y = relu(dot(cast(x * 2, T), w.at(k=k - 1, outside=0), over=k) + n)").stages
    assert [port.moved for port in stage.ports] == ["", "w", ""]


@pytest.mark.parametrize(
    ("compute", "weight", "axes"),
    [
        ("y = silu(z.at(half=0)) * z.at(half=1)", "T[(half, n), k]", {"half": 2}),
        ("y = (z + 1).at(p=2 * n) * z.at(p=2 * n + 1)", "T[p, k]", {"n": "size(p) // 2"}),
    ],
)
def test_two_slices_of_a_product_are_two_products_in_one_stage(plan, compute, weight, axes):
    found = plan(Z + compute, inputs={"x": "T[m, k]", "w": weight}, axes=axes)
    assert kinds(found) == ["2 dot"]
    assert not found.workspaces


@pytest.mark.parametrize(
    "compute",
    [
        "y = z - z.at(n=0)",
        "y = z.at(n=n - 1, outside=0)",
        "y = z.at(n=0) + z.at(n=1) + z.at(n=2) + n",
    ],
)
def test_a_product_is_stored_rather_than_repeated(plan, compute):
    assert kinds(plan(Z + compute)) == ["1 dot", "other"]


def test_the_fewest_values_are_left_for_a_norm(plan):
    found = plan(Z + "h = relu(z)\ny = h * rsqrt(mean(h * h, over=n))")
    assert kinds(found) == ["1 dot", "rows"]
    (workspace,) = found.workspaces
    assert workspace.name == "h"
    assert "after a product" in workspace.reason


def test_a_cast_is_stored_narrow_for_the_next_product(plan):
    found = plan(Z + "y = dot(cast(gelu(z), T), v, over=n)", outputs={"y": "T[m, k]"})
    assert [workspace.dtype for workspace in found.workspaces] == [("stored", "T")]
    assert found.stages[1].ports[0].moved


def test_a_norm_leaves_the_product_an_operand_to_move(plan):
    found = plan("y = dot(cast(x * rsqrt(mean(x * x, over=k)), T), w, over=k)")
    assert kinds(found) == ["rows", "1 dot"]
    assert found.stages[1].ports[0].moved


def test_a_product_that_reuses_nothing_is_a_reduction(plan):
    assert kinds(plan("y = dot(w, v, over=k)", outputs={"y": "T[n]"})) == ["rows"]


def test_a_scores_products_have_no_stage(plan):
    found = plan(Z + "y, l = attend_lse(z, v, over=n)", outputs={"y": "T[m, k]", "l": "f32[m]"})
    assert kinds(found) == ["2 attend"]
    assert not found.workspaces


def test_results_that_are_stored_put_broadcast_and_used_again(write):
    compute = (
        Z + "y = z + 1\n"
        "wide = z * dot(y.at(m=p), y.at(m=p).at(p=0), over=n).at(p=0)\n"
        "x.put(dot(cumsum(z, over=n), v, over=n), m=size(m) - 1 - m)"
    )
    op = kgen.load(
        write(
            compute,
            inputs={"w": "T[n, k]", "v": "T[n, k]"},
            updates={"x": "T[m, k]"},
            outputs={"y": "T[m, n]", "wide": "T[p, m, n]"},
            axes={"p": 2},
        )
    )
    x, w, v = np.random.default_rng(0).integers(-3, 4, (3, 5, 4)).astype(np.float32)
    z = x @ w.T
    y, wide = op(w, v, x)
    np.testing.assert_array_equal(y, z + 1)
    np.testing.assert_array_equal(wide, np.broadcast_to(z * np.square(y[0]).sum(), wide.shape))
    np.testing.assert_array_equal(x, (z.cumsum(1) @ v)[::-1])


def test_an_update_that_a_product_reads_is_copied_first(write):
    keys = {"inputs": {"w": "T[n, k]"}, "updates": {"x": "T[m, n]"}, "outputs": {}}
    op = kgen.load(write("x = x + dot(x.at(n=k), w, over=k)", **keys))
    x, w = np.random.default_rng(0).integers(-3, 4, (2, 9, 9)).astype(np.float32)
    wanted = x + x @ w.T
    op(w, x)
    np.testing.assert_array_equal(x, wanted)


def test_names_that_a_stage_uses_stay_the_authors(write):
    path = write(
        "result = dot(left, space, over=Ports) * errors + sum + m_group",
        inputs={"left": "T[m_group, Ports]", "space": "T[right, Ports]", "sum": "T[right]"},
        scalars={"errors": 2.0},
        outputs={"result": "T[m_group, right]"},
    )
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.testing.assert_array_equal(
        kgen.load(path)(x, x, x[:, 0]), x @ x.T * 2 + x[:, 0] + [[0], [1]]
    )
