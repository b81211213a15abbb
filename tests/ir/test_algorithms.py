"""The types, axes and sizes of scans, topk, dot, attend and the transforms."""

import pytest


def only(form, op):
    program = form.program
    nodes = (program.nodes[index] for index in program.needed_by(program.stores.values()))
    (node,) = (node for node in nodes if node.op == op)
    return node


def types(form, node):
    return [n.type.resolve({}) for n in (node, *(form.program.nodes[arg] for arg in node.args))]


@pytest.mark.parametrize(
    ("function", "given", "made"),
    [
        ("cumsum", "bf16", "f32"),
        ("cumsum", "bool", "i64"),
        ("cumprod", "u64", "u64"),
        ("cummax", "i8", "i8"),
        ("cumprod", "c64", "c64"),
    ],
)
def test_a_scan_accumulates_as_its_reduction_does(lower, function, given, made):
    (form,) = lower(
        inputs={"x": f"{given}[h, w]"},
        outputs={"y": f"{given}[h, w]"},
        compute=f"y = {function}(x, over=(w, h))",
    )
    scan = only(form, "scan")
    assert types(form, scan) == [made, made]
    assert (scan.detail.axes, scan.axes) == (("w", "h"), {"h", "w"})


@pytest.mark.parametrize(
    ("a", "b", "left", "expected"),
    [
        ("f16", "f16", "a", "f32 f16 f16"),
        ("bf16", "f8e4m3", "a", "f32 bf16 f8e4m3"),
        ("f16", "f64", "a", "f64 f16 f64"),
        ("f16", "i8", "a", "f32 f16 i8"),
        ("i8", "u8", "a", "i32 i8 u8"),
        ("bool", "i8", "a", "i32 i8 i8"),
        ("i8", "i16", "a", "i64 i8 i16"),
        ("f16", "f16", "a * 2", "f32 f32 f16"),
        ("f16", "f16", "cast(a * 2, bf16)", "f32 bf16 f16"),
        ("f16", "f16", "cast(a, f32)", "f32 f32 f16"),
        ("f16", "f16", "a.at(k=k - 1, outside=0)", "f32 f16 f16"),
        ("f16", "f16", "where(k < m, a, 0)", "f32 f16 f16"),
        ("f16", "f16", "a.at(k=k - 1, outside=0.1)", "f32 f32 f16"),
        ("f16", "f16", "a.at(k=k - 1, outside=size(k))", "f32 f32 f16"),
    ],
)
def test_a_product_keeps_its_operands_narrow(lower, a, b, left, expected):
    (form,) = lower(
        inputs={"a": f"{a}[m, k]", "b": f"{b}[k, n]"},
        outputs={"y": "f32[m, n]"},
        compute=f"y = dot({left}, b, over=k)",
    )
    assert types(form, only(form, "dot")) == expected.split()


def test_an_axis_of_one_operand_is_summed_after_the_product(lower):
    (form,) = lower(
        inputs={"a": "T[m, k]", "b": "T[k, n]"},
        outputs={"y": "T[n]"},
        compute="y = dot(a, b, over=(m, k))",
    )
    assert (only(form, "dot").detail.axes, only(form, "reduce").detail.axes) == (("k",), ("m",))


def test_the_log_sum_exp_lacks_the_values_axes(lower):
    forms = lower(
        inputs={"s": "f32[i, j]", "v": "f16[j, e]", "sinks": "f32[i]?"},
        outputs={"lse": "f32[i]"},
        compute="_, lse = attend_lse(s, v, over=j, sink=sinks)",
    )
    for form, sink in zip(forms, ("literal", "load"), strict=True):
        node = only(form, "attend")
        assert types(form, node) == ["f32", "f32", "f16", "bool", "f32"]
        assert (node.axes, form.program.nodes[node.args[3]].op) == ({"i"}, sink)


def test_topk_in_a_graph(lower):
    (form,) = lower(
        inputs={"x": "f16[h, w]"},
        outputs={"ids": "i32[k]"},
        axes={"k": 3},
        graph=[
            {"op": "topk", "inputs": ["x"], "output": ["_", "ids"], "over": ["h", "w"], "into": "k"}
        ],
    )
    assert types(form, only(form, "topk")) == ["i64", "f16"]
    assert form.program.conditions == ("size(k) <= size(h) * size(w)",)


@pytest.mark.parametrize(
    ("kind", "given", "expected", "size"),
    [
        ("fft", "f16", "c64 c64", "size(n)"),
        ("ifft", "c128", "c128 c128", "size(n)"),
        ("rfft", "i16", "c64 f32", "size(n) // 2 + 1"),
        ("rfft", "f64", "c128 f64", "size(n) // 2 + 1"),
    ],
)
def test_a_transform_sets_its_new_axis(lower, kind, given, expected, size):
    (form,) = lower(
        inputs={"x": f"{given}[n]"},
        outputs={"y": "c64[f]"},
        compute=f"y = {kind}(x, over=n, into=f)",
    )
    assert types(form, only(form, "transform")) == expected.split()
    assert dict(form.sizes.steps)["f"] == size


def test_a_transform_back_into_a_known_axis_checks_its_size(lower):
    (form,) = lower(
        inputs={"x": "c64[f]", "window": "f32[n]"},
        outputs={"y": "c64[n]"},
        compute="y = ifft(x, over=f, into=n) * window",
    )
    assert form.sizes.conditions == ("size(n) == size(f)",)


def test_a_callee_gives_sizes_to_its_callers_axes_and_its_own(lower):
    (form,) = lower("""
        name: caller
        inputs: {x: "f32[t]"}
        outputs: {y: "f32[best]"}
        compute: y = loudest(x, over=t, into=best, count=2)
        ---
        name: loudest
        inputs: {x: "f32[n]"}
        constants: {count: 1}
        outputs: {y: "f32[k]"}
        axes: {k: count}
        compute: y, _ = topk(abs(rfft(x, over=n, into=f)), over=f, into=k)
    """)
    sizes = dict(form.sizes.steps)
    assert (sizes["best"], sizes["loudest_f"]) == ("2", "size(t) // 2 + 1")
    assert only(form, "topk").detail.axes == ("loudest_f",)
