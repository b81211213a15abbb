"""Writes a spec at random: reads, reductions, puts and lists, each on the results of the others."""

import random

GROUP = "..."
GIVEN = ("a", "b", "c")  # the axes whose sizes a case chooses
DTYPES = (
    "f32",
    "f32",
    "f32",
    "f16",
    "bf16",
    "f64",
    "i32",
    "i32",
    "i64",
    "i16",
    "u8",
    "f8e5m2",
    "u64",
)
INDEX_DTYPES = ("i32", "i32", "i64", "i64", "u32", "i8", "u64")


class Formula:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.dtype, self.index_dtype = rng.choice(DTYPES), rng.choice(INDEX_DTYPES)
        self.is_float = "f" in self.dtype
        self.group = {GROUP} if self.chance(0.4) else set()
        self.declared = {"inputs": {}, "updates": {}, "outputs": {}}
        self.lines, self.values, self.sizes = [], {}, ""  # the last of any more axes
        self.axes = [*GIVEN, "o", "r"]
        self.tensor("inputs", "x", self.some(GIVEN, 2, 3) | self.group)
        self.tensor("inputs", "z", set(GIVEN) - self.values["x"] | self.some(GIVEN, 1, 2))
        self.index_axes = self.some(GIVEN, 0, 2) | (self.group if self.chance(0.5) else set())
        self.declared["inputs"]["ids"] = f"I{self.dims(self.index_axes)}"
        if self.chance(0.45):
            self.tensor("updates", "u", self.some(GIVEN, 1, 3) | self.group)
        if self.chance(0.18):
            self.add_list()
        for _ in range(rng.randint(1, 5)):
            rng.choice(self.steps())()
            if "u" in self.values and self.chance(0.3):
                self.change("u")
        self.finish()

    def steps(self):
        return [self.read] * 4 + [self.reduce, self.window, self.combine] * 2 + [self.call]

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, axes, least, most):
        return set(self.rng.sample(sorted(axes), min(self.rng.randint(least, most), len(axes))))

    def dims(self, axes, may_split=False):
        dims = sorted(axes - {GROUP})
        if self.chance(0.4):
            self.rng.shuffle(dims)
        if may_split and len(dims) > 1 and self.chance(0.2):
            dims[-2:] = [f"({dims[-2]}, {dims[-1]})"]
        if GROUP in axes:
            dims.insert(0 if self.chance(0.7) else self.rng.randint(0, len(dims)), GROUP)
        return f"[{', '.join(dims)}]"

    def tensor(self, role, name, axes):
        self.declared[role][name] = f"T{self.dims(axes, role == 'outputs')}"
        self.values[name] = axes

    def assign(self, text, axes):
        name = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.values[name] = axes
        return name

    def value(self, named=False):
        """Usually the latest, so that operations nest."""
        names = [name for name, axes in self.values.items() if axes - {GROUP} or not named]
        name = names[-1] if self.chance(0.6) else self.rng.choice(names)
        return name, self.values[name]

    def term(self, axes, depth):
        """An integer expression, and its axes."""
        rng = self.rng
        if depth == 0:
            kind = rng.choice(["axis"] * 6 + ["ids", "ids", "uniform", "uniform"])
            if kind == "ids":
                return "cast(ids, i64)", self.index_axes
            if kind == "uniform":
                return rng.choice(["0", "1", "2", "k", "s", f"size({rng.choice(GIVEN)})"]), set()
            axis = rng.choice(axes)
            return axis, {axis}
        (p, first), (q, second) = self.term(axes, depth - 1), self.term(axes, rng.randrange(depth))
        factor = rng.choice(["2", "3", "s", "k", "-1", "-2"])
        unary = [f"{p} * {factor}", f"{p} + {factor}", f"{factor} - {p}"] * 2
        unary += [f"{p} // {factor}", f"{p} % {factor}", f"{p} ^ 1", f"abs({p} - 2)"]
        unary += [f"cast({p} * 0.7, i64)", f"cast({p}, i32)"]
        if self.chance(0.55):
            return f"({rng.choice(unary)})", first
        binary = [f"{p} + {q}", f"{p} - {q}", f"{p} * {factor} + {q}"] * 2
        binary += [f"minimum({p}, {q})", f"maximum({p}, {q})", f"where({p} < 2, {q}, {p})"]
        return f"({rng.choice([*binary, f'{p} * {q}'])})", first | second

    def position(self, axis, may_leave):
        size = f"size({axis})"
        if self.chance(0.15):
            return "ids", self.index_axes
        if self.chance(0.05):
            name, axes = self.value(named=True)
            over = self.rng.choice(sorted(axes - {GROUP}))
            text, axes = f"argmax({name}, over={over})", axes - {over}
        else:
            text, axes = self.term([axis, axis, *self.axes], self.rng.choice([0, 1, 1, 2, 2, 3]))
        if may_leave or self.chance(0.12):
            return text, axes
        kept = [f"{text} % {size}", f"minimum(maximum({text}, 0), {size} - 1)"]
        return self.rng.choice([*((text, axes) for text in kept), (f"{size} - 1 - {axis}", {axis})])

    def positions(self, axes, may_leave):
        moved = sorted(self.some(axes - {GROUP}, 1, self.rng.randint(1, 2)))
        found = [self.position(axis, may_leave) for axis in moved]
        text = ", ".join(f"{axis}={own}" for axis, (own, _) in zip(moved, found, strict=True))
        return text, (axes - set(moved)).union(*(own for _, own in found))

    def policy(self):
        fills = ["0", "7", "k", "cast(3, T)", *["-inf", "0.3"] * self.is_float]
        return self.rng.choice(["error"] * 3 + ["clamp", "wrap", "reflect"] * 2 + fills)

    def read(self):
        (name, axes), policy = self.value(named=True), self.policy()
        text, axes = self.positions(axes, policy != "error")
        if self.chance(0.08):
            policy, others = self.value()
            axes = axes | others
        self.assign(f"{name}.at({text}, outside={policy})", axes)

    def window(self):
        (name, axes), rng = self.value(named=True), self.rng
        axis = max(axes - {GROUP}) if self.chance(0.7) else rng.choice(sorted(axes - {GROUP}))
        slides = rng.choice([axis, axis, "o"])
        stride, dilation = (rng.choice(["1", "1", "1", "2", "3", "s", "-1"]) for _ in range(2))
        at = f"{slides} * {stride} + r * {dilation} - {rng.choice(['0', '1', '2', 'k'])}"
        policy = rng.choice(["0", "0", "7", "clamp", "wrap", "reflect"])
        axes = axes - {axis} | {slides, "r"}
        name = self.assign(f"{name}.at({axis}={at}, outside={policy})", axes)
        if self.chance(0.8):
            weight = rng.choice(["", " * (r + 1)"])
            self.assign(f"{rng.choice(['sum', 'max'])}({name}{weight}, over=r)", axes - {"r"})

    def reduce(self):
        name, axes = self.value(named=True)
        over = sorted(self.some(axes, 1, self.rng.randint(1, 3)))
        self.rng.shuffle(over)
        kinds = ["sum", "sum", "max", "min", "argmax", "argmin", "any", "all", "prod"]
        kind = self.rng.choice(kinds + ["mean", "var", "logsumexp"] * self.is_float)
        name += " > 1" * (kind in ("any", "all"))
        text = f"{kind}({name}, over=({', '.join(over)},))"
        self.assign(f"cast({text}, T)" if kind[0] == "a" else text, axes - set(over))

    def combine(self):
        (p, first), (q, second) = self.value(), self.value()
        if self.chance(0.25):
            q, second = self.term(self.axes, 1)
            q = f"cast({q}, T)"
        choices = [f"{p} + {q}", f"{p} - {q}", f"{p} * {q}", f"maximum({p}, {q})"]
        choices += [f"where({p} > 0, {q}, {p})", f"cast({p} + {q}, T)"]
        self.assign(self.rng.choice(choices), first | second)

    def call(self):
        name, axes = self.value(named=True)
        callee = self.rng.choice(["flip({}, over={})", "roll({}, k, over={})"])
        self.assign(
            callee.format(f"cast({name}, T)", self.rng.choice(sorted(axes - {GROUP}))), axes
        )

    def swap_slices(self, target):
        axis = self.rng.choice(sorted(self.values[target] - {GROUP}))
        rest = self.values[target] - {axis}
        first, second = (self.assign(f"{target}.at({axis}={at})", rest) for at in (0, 1))
        self.lines.append(f"{target}.put({second} + {first}, {axis}=0)")
        self.lines.append(f"{target}.put({first}, {axis}={self.rng.choice([0, 1, 1, 1])})")

    def change(self, target):
        if self.chance(0.08):
            return self.swap_slices(target)
        own, (name, axes) = self.values[target], self.value()
        if self.chance(0.35):
            for extra in sorted(axes - own):
                fix = f"sum({name}, over=...)" if extra == GROUP else f"{name}.at({extra}=0)"
                name = self.assign(fix, axes := axes - {extra})
            replaces = axes == own and self.chance(0.6)
            self.lines.append(f"{target} = {name}" + ("" if replaces else f" + {target}"))
            return
        outside = self.rng.choice(["error", "skip"])
        combine = self.rng.choice(["None", "None", "add", "add", "max", "min"])
        options = f"combine={combine}, outside={outside}"
        options += ", deterministic=True" * (combine == "add" and self.chance(0.2))
        self.lines.append(
            f"{target}.put({name}, {self.positions(own, outside == 'skip')[0]}, {options})"
        )
        self.values[target] = self.values.pop(target)

    def add_list(self):
        shared = self.some(GIVEN, 0, 2) | self.group
        self.declared[self.rng.choice(["inputs", "inputs", "updates"])]["parts"] = (
            f"list[T{self.dims(shared | {'n'})}]"
        )
        piece = self.rng.choice(["parts", "parts + parts", "parts + k"])
        self.axes.append("m")
        self.assign(f"concat({piece}, over=n, into=m)", shared | {"m"})

    def finish(self):
        latest = [name for name in self.values if name.startswith("v")]
        for number, name in enumerate([latest[-1], *self.some(latest[:-1], 0, 1)]):
            axes, output = self.values[name], f"y{number}"
            if number == 0 and axes - {GROUP, "m"} and self.chance(0.1):
                over = self.rng.choice(sorted(axes - {GROUP, "m"}))
                self.declared["outputs"][output] = f"list[T{self.dims(axes - {over} | {'w'})}]"
                self.lines.append(f"{output} = split({name}, over={over}, into=w, sizes=3)")
                continue
            self.tensor("outputs", output, axes | self.some(GIVEN, 0, int(self.chance(0.15))))
            self.lines.append(f"{output} = {name}")
            if self.values[output] == axes and axes - {GROUP} and self.chance(0.15):
                self.change(output)
            del self.values[output]
        for _ in range(self.rng.choice([1, 1, 2]) if "u" in self.values else 0):
            self.change("u")
        if "parts" in self.declared["updates"]:
            self.lines.append("parts = parts + 1")

    def text(self):
        rng = self.rng
        lines = [f"dtypes: {{T: [{self.dtype}], I: [{self.index_dtype}]}}"]
        for role, tensors in self.declared.items():
            lines += [f"{role}:"] * bool(tensors) + [f"  {n}: {d}" for n, d in tensors.items()]
        width = rng.choice(["size(c)", "size(c) + 3", "(size(c) + 1) // 2", "16", "size(a) * 2"])
        constant = rng.choice([1, 2, 2, 3, 0, -1])
        taps = rng.choice(["2", "3", "3", "5", "k + 2", "s + 2"])
        return "\n".join(
            [
                *lines,
                "scalars: {k: int}",
                f"constants: {{s: {constant}}}",
                f"axes: {{o: {width}, r: {taps}{self.sizes}}}",
                f"test: {{ranges: {{k: [{0 if self.dtype[0] == 'u' else -2}, 4], ids: [0, 3]}}}}",
                "compute: |",
                *(f"  {line}" for line in self.lines),
                "",
            ]
        )


class RowFormula(Formula):
    """Scans, topk, and reductions over different axes, which feed back into what they reduce."""

    def steps(self):
        return [self.scan, self.rank, self.centre] * 3 + [self.reduce, self.combine, self.read]

    def over(self, axes):
        chosen = sorted(self.some(axes, 1, self.rng.choice([1, 1, 2])))
        self.rng.shuffle(chosen)
        return f"over=({', '.join(chosen)},)", set(chosen)

    def scan(self):
        name, axes = self.value(named=True)
        kind = self.rng.choice(["sum", "sum", "sum", "prod", "max", "min"])
        self.assign(f"cum{kind}({name}, {self.over(axes)[0]})", axes)

    def rank(self):
        name, axes = self.value(named=True)
        (text, over), into = self.over(axes - {GROUP}), f"top{len(self.lines)}"
        count = self.rng.choice([1, 2, 3, 8, 40, 10**6])
        self.sizes += (
            f', {into}: "minimum({count}, {" * ".join(f"size({a})" for a in sorted(over))})"'
        )
        values, ids = f"v{len(self.lines)}", f"at{len(self.lines)}"
        self.lines.append(f"{values}, {ids} = topk({name}, {text}, into={into})")
        self.values[values] = ranked = axes - over | {into}
        if self.chance(0.3):
            self.assign(f"cast({ids}, T)", ranked)
        elif len(over) == 1 and over <= self.values["x"] and self.chance(0.5):
            self.assign(f"x.at({min(over)}={ids}) + {values}", self.values["x"] - over | ranked)

    def centre(self):
        name, axes = self.value(named=True)
        kind = self.rng.choice(["sum", "max", "min", *["mean", "logsumexp"] * self.is_float])
        self.assign(f"{name} - {kind}({name}, {self.over(axes)[0]})", axes)


class ProductFormula(RowFormula):
    """Products and attention, with anything before and after them."""

    def steps(self):
        if not any("dot(" in line for line in self.lines):
            return [self.dot] * 4 + [self.attend] * self.is_float + [self.read, self.combine]
        return [self.combine, self.combine, self.dot, self.read, self.centre, self.scan]

    def operands(self):
        (p, first), (q, second) = self.value(named=True), self.value(named=True)
        if p == q or not (first & second) - {GROUP}:
            q = "z" if p != "z" and first & self.values["z"] else "x"
            second = self.values[q]
        p, q = (f"cast({name}, T)" if self.chance(0.7) else name for name in (p, q))
        return p, q, first | second, (first & second) - {GROUP} or first - {GROUP}

    def dot(self):
        p, q, axes, shared = self.operands()
        text, over = self.over(shared)
        text += ", precision=tf32" * self.chance(0.2)
        self.assign(f"dot({p}, {q}, {text})", axes - over)

    def attend(self):
        p, q, axes, shared = self.operands()
        (text, over), (v, others) = self.over(shared), self.value(named=True)
        if not (axes - over) - {GROUP}:
            return self.dot()
        key = self.rng.choice(sorted(axes - over - {GROUP}))
        limit, more = self.term(sorted(axes - over - {GROUP}), 1)
        call = f"attend(dot({p}, {q}, {text}) / 8, cast({v}, T), over={key}, mask={key} <= {limit})"
        return self.assign(call, (axes - over | others | more) - {key})


class LoopFormula(RowFormula):
    """A state that is carried along an axis, or through a few rounds."""

    def steps(self):
        if any(line.startswith("for") for line in self.lines):
            return [self.combine, self.read, self.reduce]
        return [self.loop] * 3 + [self.read]

    def loop(self):
        name, axes = self.value(named=True)
        axis = self.rng.choice(sorted(axes - {GROUP})) if self.chance(0.75) else None
        own, state, seen = axes - {axis}, f"v{len(self.lines)}", f"v{len(self.lines)}s"
        half = f"{state} / 2" if self.is_float else f"{state} // 2"
        body = [f"{state} = " + self.rng.choice([f"{half} + {name}", f"maximum({half}, {name})"])]
        if own - {GROUP} and self.chance(0.6):
            body.append(f"{state} = {state} - max({state}, {self.over(own - {GROUP})[0]})")
        self.lines.append(f"{state} = cast(k, T)")
        self.lines.append(f"for {axis} in steps({axis}):" if axis else "for _ in range(5):")
        self.lines += [f"    {line}" for line in (*body, f"{seen} = {state} + {name}")]
        self.values[state] = own
        if self.chance(0.7):
            self.values[seen] = axes
