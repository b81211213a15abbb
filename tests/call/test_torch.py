"""A call is repeated, since the first ones take the general path and later ones a shortcut."""

import pytest

torch = pytest.importorskip("torch")

REPEATS = range(3)


@pytest.fixture
def x(device):
    return torch.arange(70 * 70.0, device=device).reshape(70, 70)


@pytest.fixture(params=["torch's guards", "plain guards"])
def add(make, x, request, monkeypatch):
    """Warm for `add(x, x)`, with and without `out`."""
    if request.param == "plain guards":
        monkeypatch.setattr("kgen.runtime.shortcut.INTERNALS", None)
    op = make("add")
    for _ in REPEATS:
        op(x, x)
        op(x, x, out=torch.empty_like(x))
    return op


def test_a_repeated_call_takes_the_shortcut(add, x, general_calls):
    y = x + 1
    assert torch.equal(add(y, other=x), x + y)
    assert add(y, x, out=y) is y
    assert torch.equal(y, 2 * x + 1)
    assert not general_calls


def test_a_shortcut_serves_only_its_own_layout(add, x):
    shifted = torch.arange(70 * 70.0 + 1, device=x.device)[1:].view(70, 70)
    for a, b in [(x, x.T), (x, x[0]), (shifted, x), (x.int(), x.int()), (x[:0], x[:0])]:
        for _ in REPEATS:
            assert torch.equal(add(a, b), a + b)


def test_layouts_of_one_size_each_keep_a_shortcut(add, x, general_calls):
    alike = [x, x.T, x.view(49, 100), x.view(-1), x.int(), x.double()]
    for _ in REPEATS:
        general_calls.clear()
        for a in alike:
            assert torch.equal(add(a, a), a + a)
            assert torch.equal(add(a, a, out=torch.empty_like(a)), a + a)
        assert torch.equal(add(x, x, out=torch.empty_like(x).T), x + x)
    assert len(general_calls) == 0


def test_changing_scalars_keep_the_shortcut_and_their_checks(make, x, general_calls):
    op = make("""
        dtypes: {T: [i16]}
        inputs: {x: 'T[..., n]'}
        outputs: {y: 'T[..., n]', z: 'f32[..., n]'}
        scalars: {step: int, rate: 0.5, free: 0}
        require: [step >= 1, 1 / rate < size(n)]
        compute: |
          y = x + step
          z = cast(x, f32) * rate + free
    """)
    x = x.short()
    for _ in REPEATS:
        op(x, 1)
    general_calls.clear()
    for step in range(2, 6):
        y, z = op(x, step, 2.0**step, -step)
        assert torch.equal(y, x + step) and torch.equal(z, x * 2.0**step - step)
    assert not general_calls
    for scalars, message in [
        ((0,), "requires step >= 1"),
        ((2**15,), "outside the range of i16"),
        ((1, 0.01), "requires 1 / rate"),
        ((1, 0.0), "has no value"),
        ((1, 0.5, 2**63), "outside the range of i64"),
    ]:
        with pytest.raises(ValueError, match=message):
            op(x, *scalars)


def test_a_scalar_that_sets_a_size_is_not_shared(make, x):
    op = make("""
        inputs: {x: 'T[m]'}
        outputs: {y: 'T[m, n]'}
        scalars: {count: int}
        axes: {n: count}
        compute: y = x + n
    """)
    for count in [2, 2, 2, 3, 3, 2]:
        assert torch.equal(op(x[0], count), x[0, :, None] + torch.arange(count, device=x.device))


def test_a_shortcut_still_refuses_bad_calls(add, x):
    for call, error, message in [
        (lambda: add(x, x, x), TypeError, "takes 2 arguments, not 3"),
        (lambda: add(x, x, alpha=2), TypeError, "no argument 'alpha'"),
        (lambda: add(x), TypeError, "'other' is missing"),
        (lambda: add(x, x.cpu().numpy()), TypeError, "pass arrays of one kind"),
        (lambda: add(x, x.to("meta")), ValueError, "'other' is on meta"),
        (lambda: add(x, x.to_sparse()), TypeError, "'other' is a sparse"),
        (lambda: add(x, x, out=x[0].expand(70, 70)), ValueError, "broadcast"),
        (lambda: torch.vmap(add)(x[None], x[None]), TypeError, "no memory of its own"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_shortcut_sees_overlap(add, x):
    whole = torch.cat([x, x])
    assert torch.equal(add(whole[:70], whole[:70], out=whole[2:72]), 2 * x)


def test_grad_mode_is_checked_on_every_call(add, x):
    weight = torch.nn.Parameter(x.clone())
    with torch.no_grad():
        for _ in REPEATS:
            assert torch.equal(add(weight, x), 2 * x)
    assert add(weight, x).requires_grad


def test_the_negative_bit_is_honoured(add, x):
    for _ in REPEATS:
        assert not add(x, x._neg_view()).any()
        out = torch.empty_like(x)._neg_view()
        assert torch.equal(add(x, x, out=out).resolve_neg(), 2 * x)


def test_autograd_notices_a_written_tensor(add, make, x):
    accumulate = make("{inputs: {x: T}, updates: {total: T}, compute: total = total + x}")
    for write in [lambda t: add(x, x, out=t), lambda t: accumulate(x, t)]:
        for _ in REPEATS:
            saved = x.clone()
            loss = (x.clone().requires_grad_() * saved).sum()
            write(saved)
            with pytest.raises(RuntimeError, match="modified by an inplace operation"):
                loss.backward()


def test_an_inference_tensor_is_written_only_in_inference_mode(add, x):
    with torch.inference_mode():
        out = torch.empty_like(x)
        for _ in REPEATS:
            assert torch.equal(add(x, x, out=out), 2 * x)
    with pytest.raises(ValueError, match="inference tensor"):
        add(x, x, out=out)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.bool])
def test_small_types(make, x, dtype):
    cast, values = make("cast"), x[:2]
    for _ in REPEATS:
        result = cast(values, dtype=dtype)
        assert result.dtype == dtype
        assert torch.equal(result.float(), values.to(dtype).float())


def test_a_shortcut_passes_on_every_sort_of_argument(make, x, general_calls):
    op = make("""
        inputs: {type: 'T[..., n]', key: 'T[n]?'}
        scalars: {out: 1.0, steps: 1, limit: 1.0}
        constants: {words: 1.0}
        require: [limit > 0]
        outputs: {p: 'T[..., n]', q: 'T[n]'}
        compute: |
          p = type * out + (key if given(key) else 0)
          q = (n + steps + size(n)) * words
    """)
    positions = torch.arange(70.0, device=x.device) + 70
    for _ in REPEATS:
        op(x, out=0.5)
    general_calls.clear()
    assert torch.equal(op(x, out=3.0)[0], 3 * x)
    assert not general_calls

    for _ in REPEATS:
        p, q = op(x, x[1], 2, steps=5)
        assert torch.equal(p, 2 * x + x[1]) and torch.equal(q, positions + 5)
        assert not op(x, words=0.0)[1].signbit().any()
    assert op(x, words=-0.0)[1].signbit().all()
    for _ in REPEATS:
        assert op(x, out_=(p, q))[1] is q
    for keywords, message in [
        ({"limit": -1.0}, "requires limit > 0"),
        ({"steps": 1.0}, "must be an integer"),
        ({"out_": (p, p[0])}, "they overlap"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            op(x, **keywords)
