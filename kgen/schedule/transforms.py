"""A Fourier transform's outline, and the ways to run it. `kg/fft.cuh` explains the kernels."""

from collections.abc import Sequence

from kgen.ir.program import Program
from kgen.manifest import Listed, Method, Run
from kgen.schedule.outline import Group, Outline, PortOutline
from kgen.schedule.schedule import MethodSchedule
from kgen.schedule.stage import AlgorithmStage
from kgen.spec.model import Spec

_Lets = dict[str, str]

# With less work than this, a kernel for the length would not repay compiling it.
_WORTH_COMPILING = "batch.count * n >= 1 << 15"
_MOST_STEPS = 6  # in a block, and of passes over memory; enough for every length that gets there
_TILE = ("length", "rows", "sides")
_EITHER = "kg::fft::either"
# The general kernels name no group, and so serve every layout with one instantiation.
_VECTORS = {True: ("source", "target"), False: ("none",)}
_LISTED = (Listed(ranks={"batch": 2, "source": 1, "target": 1}, index_bits=32), Listed())


def shares(program: Program, members: Sequence[int], other: int) -> bool:
    return False


def outline(spec: Spec, program: Program, members: Sequence[int]) -> Outline:
    node = program.nodes[members[0]]
    groups = (
        Group("batch", spec.in_order(node.axes - {node.detail.into})),
        Group("source", node.detail.axes, is_ordered=True),
        Group("target", (node.detail.into,), is_ordered=True),
    )
    ports = (
        PortOutline("input", ("batch", "source"), hands=node.args),
        PortOutline("result", ("batch", "target"), given=tuple(members)),
    )
    return Outline(groups, ports)


def schedule_of(spec: Spec, stage: AlgorithmStage) -> MethodSchedule:
    kind = stage.program.nodes[stage.members[0]].detail.kind
    return MethodSchedule(
        table_name="transforms",
        table=tuple(way(kind, known) for way in (_whole, _passes) for known in (True, False)),
        skeletons=("transform.cu.j2",),
        headers=("fft.cuh",),
        context={"kind": kind, "splits": kind == "rfft"},
    )


def _lengths(kind: str, is_known: bool) -> _Lets:
    """`points` is the length of the complex rows, and `padded` that which is transformed."""
    is_real = kind in ("rfft", "irfft")
    number = "result.given[0]" if kind != "irfft" else "input.handed[0]"
    return {
        "n": "target.count" if kind == "irfft" else "source.count",
        "bytes": f"{number}.size",
        "packed": "n % 2 == 0" if is_real else "0",
        "points": "n // 2 if packed else n",
        "chirped": f"largest_prime_factor(points) > {13 if is_known else 7} or points >= 1 << 31",
        "padded": "power_of_two(2 * points - 1) if chirped else points",
        "flops": "5 * batch.count * points * bit_length(points - 1)",
    }


def _is_across(port: str, group: str) -> str:
    """Whether neighbouring rows are nearer in memory than a row's own elements."""
    step = f"abs({port}.batch.step)"
    return f"({step} != 0 and {step} < abs({port}.{group}.step))"


def _factors(name: str, whole: str, most: str) -> _Lets:
    """Greedily, with 1s after the last."""
    lets = {}
    for step in range(_MOST_STEPS):
        lets[f"{name}_{step}"] = f"largest_divisor({whole}, {most})"
        whole += f" // {name}_{step}"
    return lets


def _known_tile(kind: str, count: str) -> _Lets:
    """The plan for `count` rows of a compiled-in `length`: two like radices, if two will do."""
    # An irfft loads two bins for each element, so a thread has room for fewer.
    paired = "160 // bytes" if kind == "irfft" else "widest"
    return {
        "widest": "256 // bytes",
        # Rows that are read side by side must be many, for whole sectors of memory.
        "is_large": "length > 4096 or sides != 0 and length * bytes > 8192",
        "larger": "length // largest_divisor(length, floor(sqrt(length)))",
        "usual": "widest if is_large else 8 if length == 512 else 16",
        "most_radix": f"larger if larger <= {paired} else usual",
        **_factors("radix", "length", "most_radix"),
        "team": "minimum(length // (radix_1 if 3 * radix_1 > 2 * radix_0 else radix_0), 512)",
        "pitch": "length + length // radix_0 + 1",
        "wanted": "maximum(power_of_two(ceil_divide(128, team)), 128 // bytes if sides else 1)",
        "most_shared": "minimum(144 << 10 if is_large else 72 << 10, shared_limit)",
        "room": "minimum(512 // team, most_shared // (pitch * bytes))",
        "rows": "minimum(wanted, power_of_two(room // 2 + 1))",
        "threads": "rows * team",
        "resident": "clamp((768 if radix_0 * bytes <= 128 else 512) // threads, 1, 16)",
        "shared": "rows * pitch * bytes",
        "blocks": f"ceil_divide({count}, rows)",
    }


def _any_tile(count: str) -> _Lets:
    return {
        "rows": f"clamp((8192 if sides == 0 else 16384) // (length * bytes), 1, {count})",
        "threads": "clamp(power_of_two(rows * length // 8), 32, 512)",
        "shared": "2 * rows * (length + 1) * bytes",
        "blocks": f"ceil_divide({count}, rows)",
    }


def _plan(is_known: bool) -> str:
    radices = ", ".join(f"{{radix_{step}}}" for step in range(_MOST_STEPS))
    known = f"kg::fft::Known<{{rows}}, {{team}}, {{resident}}, {{sides}}, {radices}>"
    return known if is_known else "kg::fft::AnyLength"


def _example(kind: str, rows: int, n: int) -> dict[str, int]:
    return {"batch": rows, "target" if kind == "irfft" else "source": n}


def _whole(kind: str, is_known: bool) -> Method:
    plan = _plan(is_known)
    let = _lengths(kind, is_known) | {
        "length": "minimum(padded, 1 << 15)",
        "sides": f"{_is_across('input', 'source')} + 2 * {_is_across('result', 'target')}",
        **(_known_tile(kind, "batch.count") if is_known else _any_tile("batch.count")),
        "own_length": "0 if chirped else length",
    }
    choices = "{packed}, {chirped}, {own_length}" if is_known else f"{_EITHER}, {_EITHER}, 0"
    return Method(
        "registers" if is_known else "shared",
        guard="padded * bytes <= 128 << 10 and shared <= shared_limit",
        suits=_WORTH_COMPILING if is_known else "True",
        let=let,
        runs=(
            Run("filter", plan, "1", shared="shared", integers=_TILE, times="chirped"),
            Run("whole", f"{plan}, {choices}", shared="shared", integers=_TILE),
        ),
        scratch="padded * bytes if chirped else 0",
        vectors=_VECTORS[is_known],
        listed=() if is_known else _LISTED,
        example=_example(kind, 256, 128) if is_known else _example(kind, 3, 12),
        reason="a row fits a block, and its length is compiled in"
        if is_known
        else "a row fits a block, and there is too little work to compile its length in",
    )


def _by_step(name: str, before: bool = False) -> str:
    """The factor that belongs to `step`, or the product of those before it."""
    if before:
        return " * ".join(f"({name}_{s} if step > {s} else 1)" for s in range(_MOST_STEPS - 1))
    return " else ".join(f"{name}_{s} if step == {s}" for s in range(_MOST_STEPS)) + " else 1"


def _passes(kind: str, is_known: bool) -> Method:
    most_elements = "4 * (batch.count + 1) * maximum(source.count, target.count)"
    let = _lengths(kind, is_known) | {
        "halved": "padded // largest_divisor(padded, 1 << (bit_length(padded) - 1) // 2)",
        "most_factor": "halved if halved * bytes <= 16384 else 256",
        **_factors("factor", "padded", "most_factor"),
        "steps": "1 + " + " + ".join(f"(factor_{s} > 1)" for s in range(1, _MOST_STEPS)),
        "turns": "steps * (1 + chirped)",
        "splits": "packed" if kind == "rfft" else "0",
        "elements": "(batch.count + chirped) * padded",
        "index_bits": f"64 if {most_elements} >= 1 << 30 else index_bits",
    }
    butterflies = "all_rows * (padded // length)"
    turn = {
        "step": "turn % steps",
        "length": _by_step("factor"),
        "done": _by_step("factor", before=True),
        "all_rows": "batch.count + (chirped and turn < steps)",
        "reads": "1 if step > 0 else 2 if turn > 0 else 0",
        "is_final": "turn == turns - 1",
        "sides": "3 if step > 0 else 1",
        **(_known_tile(kind, butterflies) if is_known else _any_tile(butterflies)),
    }
    choices = "{packed}, {chirped}, {reads}, {is_final}" if is_known else ", ".join([_EITHER] * 4)
    integers = (*_TILE, "padded", "done", "all_rows", "turn", "reads", "is_final")
    arguments = f"{_plan(is_known)}, {choices}"
    runs = [Run("pass", arguments, shared="shared", integers=integers, times="turns", let=turn)]
    if kind == "rfft":
        blocks = "ceil_divide(batch.count * (points // 2 + 1), 256)"
        last = ("padded", "turns - 1")
        runs.append(Run("split", "", blocks, "256", integers=last, times="splits"))
    return Method(
        "passes" if is_known else "any_passes",
        guard="True",
        suits=_WORTH_COMPILING if is_known else "True",
        let=let,
        runs=tuple(runs),
        scratch="minimum(turns - 1 + splits, 2) * elements * bytes",
        vectors=_VECTORS[is_known],
        listed=() if is_known else _LISTED,
        example=_example(kind, 1, 40000) if is_known else _example(kind, 1, 8209),
        reason="a row is too long for a block, so each factor of its length is a pass over memory",
    )
