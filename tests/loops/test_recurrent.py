"""The recurrent family against PyTorch, and against itself."""

import numpy as np
import pytest

from kgen import ops

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def normal(*shape):
    return torch.randn(shape)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def arrays(*tensors):
    return [tensor.detach().numpy() for tensor in tensors]


def assert_close(found, wanted, atol=2e-5):
    for own, other in zip(found, wanted, strict=True):
        np.testing.assert_allclose(own, np.asarray(other), rtol=1e-4, atol=atol)


def delta_inputs(length, d=16, e=8, batch=2):
    q, k, v = normal(batch, length, 2, d), normal(batch, length, 2, d), normal(batch, length, 4, e)
    gates = -torch.rand(batch, length, 4) / 4, torch.rand(batch, length, 4)
    return q, k, v, *gates, normal(batch, 4, d, e)


def delta_rule(q, k, v, log_decay, beta, state):
    q, k = (functional.normalize(x, dim=-1).repeat_interleave(2, 2).double() for x in (q, k))
    y, state = torch.empty_like(v), state.double()
    for t in range(v.shape[1]):
        state = state * log_decay[:, t, :, None, None].exp()
        error = v[:, t] - (k[:, t, :, None] @ state)[:, :, 0]
        state = state + k[:, t, :, :, None] * (beta[:, t, :, None] * error)[:, :, None]
        y[:, t] = (q[:, t, :, None] @ state)[:, :, 0] / q.shape[-1] ** 0.5
    return y, state


def test_the_delta_rule_in_one_call_in_two_and_in_place(from_catalogue, any_backend):
    rule, step = (from_catalogue(f"gated_delta_{name}", any_backend) for name in ("rule", "step"))
    tensors = delta_inputs(37)
    *inputs, start = arrays(*tensors)
    y, state = rule(*inputs, start, normalize=True)
    assert_close((y, state), delta_rule(*tensors))

    first, middle = rule(*(x[:, :18] for x in inputs), start, normalize=True)
    second, end = rule(*(x[:, 18:] for x in inputs), middle, normalize=True)
    np.testing.assert_array_equal(np.concatenate([first, second], 1), y)
    np.testing.assert_array_equal(end, state)

    token = [x[:, 18:19] for x in inputs]
    assert len(step.plan(*token, middle, normalize=True).launches) == 1
    after = rule(*token, middle, normalize=True)[1]
    assert_close((step(*token, middle, normalize=True), middle), (y[:, 18:19], after))


def test_the_chunked_rule_agrees_with_the_steps(from_catalogue, backend):
    tensors = delta_inputs(21)
    op = from_catalogue("gated_delta_chunked", backend)
    assert_close(op(*arrays(*tensors), normalize=True, chunk_size=8), delta_rule(*tensors))


@pytest.mark.parametrize("log_decay", [-1e9, -float("inf")])
def test_the_chunked_rule_forgets_everything_at_a_reset(from_catalogue, backend, log_decay):
    tensors = delta_inputs(21)
    tensors[3][:, [2, 8, 11]] = log_decay
    op = from_catalogue("gated_delta_chunked", backend)
    assert_close(op(*arrays(*tensors), normalize=True, chunk_size=8), delta_rule(*tensors))


@pytest.mark.parametrize(("length", "d", "e", "batch"), [(1, 128, 128, 80), (200, 128, 128, 1)])
def test_the_delta_rule_at_a_real_size(from_catalogue, gpu, length, d, e, batch):
    tensors = delta_inputs(length, d, e, batch)
    wanted = delta_rule(*tensors)
    for name in ("gated_delta_rule", "gated_delta_chunked"):
        assert_close(from_catalogue(name, gpu)(*arrays(*tensors), normalize=True), wanted)


def test_the_gates():
    a, b, a_log, dt_bias = args = normal(3, 4), normal(3, 4), normal(4), normal(4)
    wanted = -a_log.exp() * functional.softplus(a + dt_bias), b.sigmoid()
    assert_close(ops.gated_delta_gates(*arrays(*args)), wanted)


def test_a_linear_scan_is_a_weighted_running_sum(from_catalogue, backend):
    a, x = torch.rand(2, 21, 40) / 4 + 0.75, normal(2, 21, 40)
    y = a.cumprod(1) * (x / a.cumprod(1)).cumsum(1)
    assert_close(from_catalogue("linear_scan", backend)(*arrays(a, x)), (y, y[:, -1]))


def test_a_selective_scan(from_catalogue, backend):
    x, delta, z = (normal(2, 21, 12) for _ in range(3))
    a, b, c, skip, bias = -torch.rand(12, 16), normal(2, 21, 16), normal(2, 21, 16), *normal(2, 12)
    dt, state, y = functional.softplus(delta + bias)[..., None], 0, skip * x
    for t in range(21):
        state = (dt[:, t] * a).exp() * state + dt[:, t] * x[:, t, :, None] * b[:, t, None]
        y[:, t] += (state @ c[:, t, :, None])[..., 0]
    op, args = from_catalogue("selective_scan", backend), arrays(x, delta, a, b, c, skip, z, bias)
    assert len(op.plan(*args, delta_softplus=True).launches) == 1
    assert_close(op(*args, delta_softplus=True), (y * functional.silu(z), state))


def test_the_cells():
    x, h, c = normal(3, 5), normal(3, 4), normal(3, 4)
    with torch.no_grad():
        lstm, gru = torch.nn.LSTMCell(5, 4), torch.nn.GRUCell(5, 4)
        assert_close(ops.lstm_cell(*arrays(x, h, c, *lstm.parameters())), lstm(x, (h, c)))
        assert_close([ops.gru_cell(*arrays(x, h, *gru.parameters()))], [gru(x, h)])


def test_hyper_connections():
    streams, logits, x, weights = normal(3, 4, 8), normal(3, 4, 4), normal(3, 8), normal(3, 4)
    mixing = logits.exp()
    for dim in [-1, -2] * 20:
        mixing = functional.normalize(mixing, 1, dim)
    assert_close([ops.sinkhorn(*arrays(logits))], [mixing])
    mixed = mixing @ streams + weights[..., None] * x[:, None]
    assert_close([ops.hyper_connection_mix(*arrays(streams, mixing, x, weights))], [mixed])
    read = torch.einsum("tn,tnd->td", weights, streams)
    assert_close([ops.hyper_connection_read(*arrays(streams, weights))], [read])
