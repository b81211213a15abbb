name: lstm_cell
doc: One step of an LSTM, whose weights hold the input, forget, cell and output gates in turn.
inputs:
  x: T[..., k]
  hx: T[..., n]
  cx: T[..., n]
  weight_ih: T[(gate, n), k]
  weight_hh: T[(gate, n), j]
  bias_ih: T[(gate, n)]?
  bias_hh: T[(gate, n)]?
outputs:
  hy: T[..., n]
  cy: T[..., n]
axes:
  gate: 4
  j: size(n)
compute: |
  from_input = dot(x, weight_ih, over=k) + (bias_ih if given(bias_ih) else 0)
  from_hidden = dot(hx.at(n=j), weight_hh, over=j) + (bias_hh if given(bias_hh) else 0)
  gates = from_input + from_hidden
  cy = sigmoid(gates.at(gate=1)) * cx + sigmoid(gates.at(gate=0)) * tanh(gates.at(gate=2))
  hy = sigmoid(gates.at(gate=3)) * tanh(cy)
reference: |
  gates = x @ weight_ih.T + hx @ weight_hh.T + sum(b for b in (bias_ih, bias_hh) if b is not None)
  enter, forget, _, leave = np.split(1 / (1 + np.exp(-gates)), 4, axis=-1)
  cy = forget * cx + enter * np.tanh(np.split(gates, 4, axis=-1)[2])
  hy = leave * np.tanh(cy)
test:
  sizes:
    k: [1, 5]
    n: [3, 8]
