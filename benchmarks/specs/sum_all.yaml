name: sum_all
doc: The sum of every element.
inputs:
  x: T[...]
outputs:
  y: T[]
compute: |
  y = sum(x, over=...)
reference: |
  y = x.sum()
