"""The bounds of loops, complex values and transforms hold f32's results, and stay narrow."""

import numpy as np
import pytest


def normal(*shape, dtype="f4"):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if dtype == "c8" else parts[0]).astype(dtype)


def test_twenty_rounds_of_normalising(judge):
    text = """
        inputs: {x: "f32[b, i, j]"}
        outputs: {y: "f32[b, i, j]"}
        compute: |
          z = x
          for _ in range(20):
              z = z - logsumexp(z, over=j)
              z = z - logsumexp(z, over=i)
          y = exp(z)
    """

    def balanced(z, rounds):
        for axis in (2, 1) * rounds:
            z = z - np.logaddexp.reduce(z, axis, keepdims=True)
        return np.exp(z)

    x = 3 * normal(50, 4, 4)
    problem = judge(text, {"b": 50, "i": 4, "j": 4}, x=x)
    assert not problem(y=balanced(x, 20))
    assert problem(y=balanced(x, 19))
    assert "800 of 800" in problem(y=balanced(x, 20) * np.float32(1.005))

    x = normal(5, 11, 7)
    problem = judge(text, {"b": 5, "i": 11, "j": 7}, x=x)
    assert not problem(y=balanced(x, 20))
    assert problem(y=balanced(x, 20).astype("f2").astype("f4"))


DELTA = """
    inputs: {k: "f32[t, d]", v: "f32[t, e]"}
    outputs: {y: "f32[t, e]", state: "f32[d, e]"}
    compute: |
      state = 0.0
      for t in steps(t):
          state = state + k * (v - sum(state * k, over=d))
          y = sum(state * k, over=d)
"""


def delta_rule(k, v, kept="f4"):
    state, y = np.zeros((k.shape[1], v.shape[1]), "f4"), np.zeros_like(v)
    for step in range(len(k)):
        state = (state + np.outer(k[step], v[step] - k[step] @ state)).astype(kept).astype("f4")
        y[step] = k[step] @ state
    return {"y": y, "state": state}


@pytest.mark.parametrize("steps", [0, 1, 200])
def test_a_state_that_corrects_itself(judge, steps):
    k, v = normal(steps, 16) / 5, normal(steps, 8)
    problem = judge(DELTA, {"t": steps, "d": 16, "e": 8}, k=k, v=v)
    right = delta_rule(k, v)
    assert not problem(**right)
    assert problem(**right | {"state": right["state"] + np.float32(1e-3)})
    assert bool(problem(**delta_rule(k, v, kept="f2"))) == (steps > 0)


def test_a_loop_in_a_loop_with_a_complex_state(judge):
    text = """
        inputs: {a: "c64[t]", x: "f32[t, s]"}
        outputs: {y: "c64[t, s]"}
        compute: |
          h = complex(0.0, 1.0)
          for t in steps(t):
              h = h * a
              for s in steps(s):
                  h = h / 2 + x
                  y = h
    """
    a, x, y, h = normal(9, dtype="c8"), normal(9, 5), np.zeros((9, 5), "c8"), np.complex64(1j)
    for t, s in np.ndindex(x.shape):
        y[t, s] = h = (h if s else h * a[t]) / 2 + x[t, s]
    problem = judge(text, {"t": 9, "s": 5}, a=a, x=x)
    assert not problem(y=y)
    assert "y[0, 0].imag" in problem(y=y.conj())


def test_an_inner_loop_whose_state_ignores_the_outer_one(judge):
    text = """
        inputs: {x: "i32[t, s]"}
        outputs: {y: "i64[t, s]"}
        compute: |
          before = 0
          for t in steps(t):
              along = 0
              for s in steps(s):
                  along = along + x
                  y = along + before
              before = before + along
    """
    x = np.arange(12, dtype=np.int32).reshape(3, 4)
    problem = judge(text, {"t": 3, "s": 4}, x=x)
    assert not problem(y=x.cumsum().reshape(3, 4))
    assert problem(y=x.cumsum(1))


@pytest.mark.parametrize("length", [1, 6, 127, 4096])
@pytest.mark.parametrize("kind", ["fft", "ifft", "rfft", "irfft"])
def test_a_transform_may_lose_a_few_ulps_of_its_own_row(judge, kind, length):
    source, result = ("f32" if kind == name else "c64" for name in ("rfft", "irfft"))
    n, f = (length // 2 + 1 if kind == name else length for name in ("irfft", "rfft"))
    text = f"""
        inputs: {{x: "{source}[b, n]"}}
        outputs: {{y: "{result}[b, f]"}}
        axes: {{f: {f}}}
        compute: y = {kind}(x, over=n, into=f)
    """
    x = normal(3, n, dtype="f4" if kind == "rfft" else "c8") * np.float32([[1], [1e6], [np.nan]])
    y = getattr(np.fft, kind)(x, length).astype("f4" if kind == "irfft" else "c8")
    problem = judge(text, {"b": 3, "n": n, "f": f}, x=x)
    assert not problem(y=y)
    assert problem(y=y + 1e-5 * np.abs(y[0]).max())


def test_a_running_product_of_complex_numbers(judge):
    text = """
        inputs: {x: "c64[n]"}
        outputs: {y: "c64[n]", last: "c64[]"}
        compute: |
          y = cumprod(x, over=n)
          last = prod(x, over=n)
    """
    x = normal(40, dtype="c8")
    problem, y = judge(text, {"n": 40}, x=x), x.cumprod()
    assert not problem(y=y, last=y[-1:].reshape(()))
    assert problem(y=y * np.complex64(1 + 1e-5j), last=y[-1:].reshape(()))
    assert problem(y=y, last=y[-2:-1].reshape(()))
