"""Chooses the wgmma product's tiles: of a few tilings, the one that costs fewest clocks."""

from dataclasses import dataclass

_MERGE_CLOCKS = 5000  # of a second launch
_PART_BYTES_PER_CLOCK = 1200  # that all blocks together write to scratch, and the merge reads back
_MEMORY_BYTES_PER_CLOCK = 1700
_LEAST_STEPS_OF_PART = 8
_MOST_UNROLLED = 8000  # each of a thread's results has a copy of the formula
_FEED_LATENCY = 250  # in each step that threads fill


@dataclass(frozen=True)
class Tiling:
    rows: int
    width: int  # the columns of all its dots together
    takes_turns: bool = False
    splits: bool = False  # k, to fill the GPU

    @property
    def step_clocks(self) -> int:
        """Tensor cores, or shared memory: it takes the step in, then gives it out for each slab."""
        traffic = self.rows + self.width + self.rows // 64 * (64 + self.width)
        return max(self.rows * self.width // 32, traffic)

    @property
    def straddling_clocks(self) -> int:
        """Of the copy engine, for rows that start within a sector, if two blocks share them."""
        return 9 * (min(self.rows, self.width) + max(self.rows, self.width) // 2) // 2

    @property
    def registers(self) -> int:
        """That hold a consumer's sums."""
        return self.rows * self.width // (128 if self.takes_turns else 256)


# The first of equals is taken. Each is a kernel to compile, so there are no more than pay.
TILINGS = (
    Tiling(128, 256),
    Tiling(256, 128),
    Tiling(128, 224),
    Tiling(128, 192, takes_turns=True),
    Tiling(128, 192),
    Tiling(128, 128, takes_turns=True),
    Tiling(128, 128),
    Tiling(128, 64),
    Tiling(64, 128, takes_turns=True),
    Tiling(64, 64, takes_turns=True),
    Tiling(64, 32, takes_turns=True),
    Tiling(128, 256, splits=True),
    Tiling(128, 128, splits=True),
    Tiling(64, 64, takes_turns=True, splits=True),
)


def _conditions(tiling: Tiling, dots: int) -> list[str]:
    columns = tiling.width // dots
    conditions = [f"{columns} % column_unit == 0 and scale_run % {columns} == 0"]
    # A step's own sums need room too, and another consumer to multiply while they are added.
    with_terms = tiling.registers + tiling.width // 2
    if with_terms > 192 or (tiling.takes_turns and tiling.rows > 64):
        conditions.append("not adds_steps")
    # Producers that do more than start boxes leave the consumers fewer registers.
    if tiling.registers > 128:
        conditions.append("is_boxed")
    elif with_terms > 128:
        conditions.append("(is_boxed or not adds_steps)")
    if 192 < tiling.width < 256:  # too wide for one instruction beside two producers, and no halves
        conditions.append("not computes")
    if tiling.registers > 64:
        conditions.append(f"finish_weight <= {_MOST_UNROLLED * dots // tiling.registers}")
    return conditions + ["has_pairs"] * tiling.splits


def _costs(number: int, tiling: Tiling, dots: int) -> dict[str, str]:
    """Carries the least cost so far on to the next tiling. Its remainder says whose it is."""
    rows, columns = tiling.rows, tiling.width // dots
    down, across = f"ceil_divide(m.count, {rows})", f"ceil_divide(n.count, {columns})"
    if rows > tiling.width:  # it is only worth having in pairs, when rows straddle
        across = f"round_up({across}, 1 + straddles)"
    tiles = f"batch.count * {down} * {across}"
    feeding = f"feed_latency + {rows} * left_clocks + {tiling.width} * right_clocks"
    feeding += f" + straddles * {tiling.straddling_clocks}"
    step = f"maximum({tiling.step_clocks}, {feeding})"
    finish = f"{rows * columns // 128} * finish_weight"
    if tiling.splits:
        parts = f"parts_{number}"
        let = {parts: f"minimum(multiprocessors // ({tiles}), steps // {_LEAST_STEPS_OF_PART})"}
        merge = f"{parts} * {4 * dots} * results // {_PART_BYTES_PER_CLOCK} + {_MERGE_CLOCKS}"
        cost = f"maximum(ceil_divide(steps, {parts}) * {step}, read_clocks) + {finish} + {merge}"
        is_useful = f"{parts} > 1 and "
    else:
        let, is_useful = {}, ""
        waves = f"ceil_divide({tiles}, multiprocessors)"
        if tiling.takes_turns:  # a consumer that finishes alone is slower
            cost = f"{waves} * maximum(steps * {step}, {finish}) + {finish} * 3 // 2"
        else:
            cost = f"{waves} * (steps * {step} + {finish})"
    let[f"allows_{number}"] = " and ".join(_conditions(tiling, dots))
    best, ranked = f"best_{number}", f"({cost}) * {len(TILINGS)} + {number}"
    let[f"best_{number + 1}"] = (
        f"minimum({best}, {ranked}) if {is_useful}allows_{number} else {best}"
    )
    return let


def _of_choice(values: list[int | str], usual: int) -> str:
    cases = (
        f"{value} if tiling == {at} else " for at, value in enumerate(values) if value != usual
    )
    return "".join(cases) + str(usual)


def _pairs_up(own: str, other: str) -> str:
    """Whether clusters of two along one group need no more waves than single blocks."""
    waves = f"ceil_divide(parts * batch.count * {{}} * {other}, multiprocessors // 2 * 2)"
    return f"{own} > 1 and {waves.format(f'round_up({own}, 2)')} == {waves.format(own)}"


def choice(dots: int) -> dict[str, str]:
    """Lets that end with the tiles, parts, clusters and grid."""
    let = {"steps": "ceil_divide(depth, tile_k)", "best_0": "1 << 60"}
    operands = "batch.count * (m.count + dots * n.count) * depth * element"
    let["read_clocks"] = f"{operands} // {_MEMORY_BYTES_PER_CLOCK}"
    let["feed_latency"] = f"0 if is_boxed else {_FEED_LATENCY}"
    for number, tiling in enumerate(TILINGS):
        let |= _costs(number, tiling, dots)
    parts: list[int | str] = [f"parts_{at}" if t.splits else 1 for at, t in enumerate(TILINGS)]
    return let | {
        "tiling": f"best_{len(TILINGS)} % {len(TILINGS)}",
        "tile_m": _of_choice([t.rows for t in TILINGS], 128),
        "tile_n": _of_choice([t.width // dots for t in TILINGS], 128 // dots),
        "turns": _of_choice([int(t.takes_turns) for t in TILINGS], 0),
        "wanted_parts": _of_choice(parts, 1),
        "part_depth": "ceil_divide(steps, wanted_parts) * tile_k",
        "parts": "maximum(ceil_divide(depth, part_depth), 1)",
        "producers": "2 if computes or not is_boxed and tile_m * dots * tile_n <= 128 * 64 else 1",
        "down": "ceil_divide(m.count, tile_m)",
        "across": "ceil_divide(n.count, tile_n)",
        # A cluster shares the larger operand if it can. A short or small one is quicker unshared.
        "shares_right": f"not right_clocks and n.count > tile_n - 16"
        f" and {_pairs_up('down', 'across')}",
        "shares_left": f"not left_clocks and tile_m > 64 and m.count > tile_m - 16"
        f" and {_pairs_up('across', 'down')}",
        "cluster_m": "2 if shares_right and not (shares_left and tile_m > dots * tile_n) else 1",
        "cluster_n": "2 if shares_left and cluster_m == 1 else 1",
        "cluster": "cluster_m * cluster_n",
        "cluster_tiles": "parts * batch.count * ceil_divide(down, cluster_m)"
        " * ceil_divide(across, cluster_n)",
        "blocks": "minimum(cluster_tiles, multiprocessors // cluster) * cluster",
        # Matrices of one row of tiles, such as experts' blocks, share less.
        "band": "(512 if down == 1 else 2048) // (tile_m * cluster_m)",
    }
