name: gru_cell
doc: One step of a GRU, whose weights hold the reset, update and new gates in turn.
inputs:
  x: T[..., k]
  hx: T[..., n]
  weight_ih: T[(gate, n), k]
  weight_hh: T[(gate, n), j]
  bias_ih: T[(gate, n)]?
  bias_hh: T[(gate, n)]?
outputs:
  hy: T[..., n]
axes:
  gate: 3
  j: size(n)
compute: |
  from_input = dot(x, weight_ih, over=k) + (bias_ih if given(bias_ih) else 0)
  from_hidden = dot(hx.at(n=j), weight_hh, over=j) + (bias_hh if given(bias_hh) else 0)
  reset = sigmoid(from_input.at(gate=0) + from_hidden.at(gate=0))
  update = sigmoid(from_input.at(gate=1) + from_hidden.at(gate=1))
  new = tanh(from_input.at(gate=2) + reset * from_hidden.at(gate=2))
  hy = new + update * (hx - new)
reference: |
  ours = np.split(x @ weight_ih.T + (0 if bias_ih is None else bias_ih), 3, axis=-1)
  theirs = np.split(hx @ weight_hh.T + (0 if bias_hh is None else bias_hh), 3, axis=-1)
  reset, update = (1 / (1 + np.exp(-ours[gate] - theirs[gate])) for gate in range(2))
  hy = (1 - update) * np.tanh(ours[2] + reset * theirs[2]) + update * hx
test:
  sizes:
    k: [1, 5]
    n: [3, 8]
