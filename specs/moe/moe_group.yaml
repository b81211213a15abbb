name: moe_group
doc: Sort the tokens' choices by expert, keeping their order, into whole blocks for each expert.
dtypes:
  I: [i32, i64]
inputs:
  experts: I[t, k]
scalars:
  num_experts: int
constants:
  block_rows: 128
outputs:
  rows: i32[t, k]
  tokens: i32[p]
  block_experts: i32[block]
  counts: i32[e]
axes:
  e: num_experts
  # Enough for any choices, so that no size has to be read back from the device.
  block: (size(t) * size(k) + minimum(num_experts, size(t) * size(k)) * (block_rows - 1)) // block_rows
  p: size(block) * block_rows
  c: 8
  run: (size(t) + 7) // 8
  j: size(k)
require:
  - num_experts >= 1 and block_rows >= 1
  - size(p) < 2 ** 31
compute: |
  # Choices are counted in runs, which keeps the work and the memory near their number.
  choice = experts.at(t=run * size(c) + c, k=j, outside=-1)
  hits = sum(choice == e, over=(c, j))
  counts = sum(hits, over=run)
  blocks = (counts + block_rows - 1) // block_rows
  ends = cumsum(blocks, over=e)
  start = (ends - blocks) * block_rows + cumsum(hits, over=run) - hits

  comes_first = c * size(k) + j < t % size(c) * size(k) + k
  earlier = sum(comes_first and choice.at(run=t // size(c)) == experts, over=(c, j))
  is_known = experts >= 0 and experts < num_experts
  rows = where(is_known, start.at(run=t // size(c), e=experts, outside=0) + earlier, -1)
  tokens = -1
  tokens.put(t, p=rows, outside=skip)
  passed = sum(ends <= block, over=e)
  block_experts = where(passed < num_experts, passed, -1)
reference: |
  most = (experts.size + min(num_experts, experts.size) * (block_rows - 1)) // block_rows
  rows, tokens = np.full(experts.shape, -1), np.full(most * block_rows, -1)
  block_experts, counts, row = np.full(most, -1), [], 0
  for expert in range(num_experts):
      places = np.nonzero(experts == expert)
      counts.append(len(places[0]))
      rows[places] = row + np.arange(counts[-1])
      tokens[rows[places]] = places[0]
      block_experts[rows[places] // block_rows] = expert
      row += counts[-1] + -counts[-1] % block_rows
test:
  sizes:
    t: [1, 7, 100]
    k: [1, 2, 3]
  ranges:
    num_experts: [1, 12]
    block_rows: [1, 20]
    experts: [-1, num_experts + 1]
  cases:
    - args: {experts: [[2, 0], [2, -1], [0, 2]], num_experts: 3, block_rows: 2}
      expect:
        rows: [[2, 0], [3, -1], [1, 4]]
        tokens: [0, 2, 0, 1, 2, -1, -1, -1]
        block_experts: [0, 2, 2, -1]
        counts: [2, 0, 3]
