"""Renders the kernel of a stage whose threads reduce rows together."""

from collections.abc import Mapping
from typing import Any

from kgen.emit.kernels import Kernels
from kgen.emit.names import wrap
from kgen.emit.templating import render


class RowKernel(Kernels):
    """Its `formula` is the functor's name alone, since the kernel supplies its arguments."""

    own_names = f"{Kernels.own_names} checks errors row outer split partials"

    def render(self, constants: Mapping[str, str]) -> list[str]:
        stage = self._stage
        by_name = dict(zip((t.name for t in stage.tensors), self._tensors, strict=True))
        all_strides = [*(tensor.strides for tensor in self._tensors), *self._positions]
        parameters = [f"kg::RowStrides<OuterRank, Rank, Index> {name}" for name in all_strides]
        arguments = ["row"]
        for operand, t in zip(stage.tensors, self._tensors, strict=True):
            if axes := operand.view.indexed:
                indexed = self._names.claim(f"{operand.name}_indexed")
                parameters.append(f"kg::Strides<{len(axes)}, Index> {indexed}")
                arguments.append(f"row.reader({t.name}, {t.strides}, {indexed})")
            elif operand.name in stage.per_row:
                arguments += [f"kg::read({t.name} + row.offset({t.strides}))"] * t.loaded
                arguments += [t.lanes] * t.written
            else:
                for kind in ["input"] * t.loaded + ["output"] * t.written:
                    arguments.append(f"kg::{kind}<{t.access}>(row, {t.name}, {t.strides})")
        for axis, strides in zip(stage.positions, self._positions, strict=True):
            arguments.append(f"row.{'positions' if axis in stage.row else 'offset'}({strides})")

        leading = [p for p in self._leading if p != "typename Formula"]
        types = [parameter.removeprefix("typename ") for parameter in leading]
        leading[:0] = ["template <typename...> class Formula"] * (self._formula == "Formula")
        given = f"({', '.join(self._values)})" if self._values else "{}"
        operands = self._operands() + ["kg::u32* errors"] * bool(stage.checks)
        operands.insert(len(self._tensors), "kg::Partials<Plan> partials")
        anchors = [name for name in stage.written if name not in stage.per_row]  # as the host's
        context: dict[str, Any] = {
            "prefix": self._prefix,
            "leading": "".join(f"{parameter}, " for parameter in leading),
            "accesses": ", ".join(f"kg::Access {tensor.access}" for tensor in self._tensors),
            "stride_parameters": ", ".join(parameters),
            "anchor": by_name[[*anchors, stage.lead][0]],
            "construct": f"const {self._formula}<{', '.join([*types, 'Index'])}> formula{given};",
            "results": [by_name[name] for name in stage.written if name in stage.per_row],
            "arguments": arguments + ["checks"] * bool(stage.checks),
            "checks": len(stage.checks),
        }
        macros = {"OPERANDS": ", ".join(operands)}
        kernels = self._schedule.kernels
        texts = (render("kernels/rows.cu.j2", macros, kernel=name, **context) for name in kernels)
        return ["\n".join(map(wrap, text.split("\n"))) for text in texts]
