name: unary_where
doc: function(x) where the condition holds, else x.
inputs:
  condition: bool
  x: T
constants:
  function: relu
outputs:
  y: T
compute: |
  y = function(x) if condition else x
reference: |
  f = {
      "relu": lambda z: np.maximum(z, 0),
      "neg": lambda z: -z,
      "exp": lambda z: np.exp(z),
  }[function]
  y = np.where(condition, f(x), x)
build:
  function: [relu, neg, exp]
test:
  cases:
    - args: {condition: [true, false, true], x: [-1, -1, 2]}
      expect: {y: [0, -1, 2]}
