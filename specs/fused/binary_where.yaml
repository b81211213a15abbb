name: binary_where
doc: function(x, other) where the condition holds, else x.
dtypes:
  T: numbers
inputs:
  condition: bool
  x: T
  other: T
constants:
  function: add
outputs:
  y: T
compute: |
  y = function(x, other) if condition else x
reference: |
  f = {"add": np.add, "sub": np.subtract, "mul": np.multiply}[function]
  y = np.where(condition, f(x, other), x)
build:
  function: [add, sub, mul]
test:
  cases:
    - args: {condition: [true, false], x: [1, 1], other: [2, .nan]}
      expect: {y: [3, 1]}
