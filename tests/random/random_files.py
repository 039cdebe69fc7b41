"""Writes one random spec: an op, its attributes and type variables, and the items that it needs."""

from elements import NUMBERS
from random_helpers import spelt
from random_leaves import Variable
from random_ops import Statements

REAL_SETS = ["Float", "Half", "i32 | f32", "u8 | i64", "i8 | f16", "u32 | f64", "i16 | u16", "bf16"]
FLOAT_SETS = ["Float", "Complex", "f32 | c128", "f64 | c64"]
# The sets of A and of any B, a derived R, the output's type, whether it keeps the row's axis, and its value.
# {x} is a row of A, {s} a value of the last variable, and {e} a row of real numbers.
GENERIC_OUTPUTS = [
    ([REAL_SETS], "", "A", True, "A({x} - A({e}) * 3)"),
    ([[*REAL_SETS, "Signed", "Unsigned"]], "", "A", True, "A({x} * {s} + A({e}))"),
    ([REAL_SETS], "", "A", True, "{x} < {s} ? highest(A) : {e} > 0 ? lowest(A) : {x}"),
    ([REAL_SETS], "wide(A)", "R", False, "sum(A({x} * {s}))"),
    ([REAL_SETS], "wide(A)", "R", True, "cumsum({x})"),
    ([REAL_SETS, REAL_SETS], "common(A, B)", "R", True, "R({x} + {s})"),
    ([REAL_SETS, REAL_SETS], "", "B", True, "B({x}) > {s} ? B({e}) : {s}"),
    ([FLOAT_SETS, FLOAT_SETS], "common(A, B)", "R", True, "{x} * {s}"),
    ([FLOAT_SETS], "real(A)", "R", True, "abs({x}) + real({s})"),
    ([FLOAT_SETS], "complex(A)", "R", True, "R(conj({x}))"),
]


class File(Statements):
    def write(self) -> str:
        for _ in range(self.chance(0.15) if self.plain else self.pick([0, 0, 1, 1, 2])):
            self.new_struct()
        if self.chance(0.1):
            self.new_named_literal()
        if self.chance(0.2):
            self.new_constant()
        self.write_body()
        variables = self.generic_output() if self.chance(0.12) else ""
        if self.items and self.chance(0.25):
            self.items.insert(self.random.randint(1, len(self.items)), 'import "parts.kspec";')
        bound = {axis for variable in self.inputs.values() for axis in variable.shape}
        sizes = [f"{name}: i64" for name in self.lengths if name not in bound]
        results = " -> " * bool(self.outputs) + ", ".join(self.outputs)
        odds = {"@fastmath": 0.12, "@serial": 0.03, "@cpu_only": 0.02}
        attributes = [name for name, probability in odds.items() if self.chance(probability)]
        head = f"op case{variables}({', '.join([*self.declared.values(), *sizes])}){results}"
        return "\n".join([*self.items, *attributes, head, "{", *self.body, "}"])

    def write_body(self) -> None:
        policy = "inout " * self.chance(0.25 + 0.5 * self.plain)
        self.add_input(self.stored_type(), self.shape(self.batch), self.batch, policy)
        for _ in range(self.random.randint(2, 7) if self.plain else self.random.randint(0, 3)):
            self.weighted(
                (3, self.let),
                (3, self.output),
                (4 + 3 * self.plain, self.update),
                (0.7, self.order),
                (1, self.filtered),
            )
        self.weighted((4, self.output), (3, self.update), (0.7, self.filtered_output))

    def type_set(self, choices: list[str]) -> str:
        members = self.pick(choices)
        if self.chance(0.6):
            return members
        name = self.fresh("Kinds")
        self.items.append(f"type {name} = {members};")
        return name

    def generic_output(self) -> str:
        """Gives the op's type variables."""
        sets, derived, result, keeps_axis, value = self.pick(GENERIC_OUTPUTS)
        x, s, y = self.fresh("x"), self.fresh("s"), self.fresh("y")
        batch, row = ("..",) * self.batch, (self.lengths[0],)
        self.declared[x] = f"{x}: {spelt('A', batch + row)}"
        self.declared[s] = f"{s}: {'AB'[len(sets) - 1]}{'[]' * self.chance(0.3)}"
        self.inputs[x] = Variable(x, NUMBERS["f32"], row)
        other = self.expression(self.pick(self.floats + self.whole), row, self.context(self.batch))
        self.body.append(f"{y} = {value.format(x=x, s=s, e=other)};")
        like = result == "A" and self.chance(0.4)
        self.outputs.append(f"{y}: like {x}" if like else f"{y}: {spelt(result, batch + row * keeps_axis)}")
        variables = [f"{name}: {self.type_set(choices)}" for name, choices in zip("AB", sets, strict=False)]
        return f"<{', '.join(variables + [f'R = {derived}'] * bool(derived))}>"
