"""What a spec declares: its types, and its op's attributes, type variables and parameters."""

import itertools
from dataclasses import dataclass

from elements import (
    BF16,
    C64,
    C128,
    F16,
    F32,
    F64,
    INTEGERS,
    NUMBERS,
    Field,
    Type,
    common,
    complex_of,
    real_of,
    wide,
)
from syntax import Node

BUILT_IN_SETS = {
    "Signed": INTEGERS[:4],
    "Unsigned": INTEGERS[4:],
    "Half": [F16, BF16],
    "Float": [F32, F64],
    "Complex": [C64, C128],
}


@dataclass(frozen=True)
class Parameter:
    name: str
    role: str  # value, input, inout, or an output's policy
    type_name: str
    batched: bool
    axes: tuple[Node, ...]
    like: str

    @property
    def output(self) -> bool:
        return self.role in ("optional", "given", "resize")

    @property
    def written(self) -> bool:
        return self.output or self.role == "inout"


def op_and_attributes(spec: Node) -> list[Node]:
    """The op comes last."""
    items = spec.kids if spec.kind == "file" else (spec,)
    item = next(item for item in items if item.kind in ("op", "attribute"))
    return [item, *op_and_attributes(item.kids[0])] if item.kind == "attribute" else [item]


def op_of(spec: Node) -> Node:
    return op_and_attributes(spec)[-1]


def parameters_of(op: Node) -> list[Parameter]:
    declared = {node.text: node.kids[1] for side in op.kids[1:3] for node in side.kids}
    result = []
    for side, default in zip(op.kids[1:3], ("input", "optional"), strict=True):
        for node in side.kids:
            policy, t = node.kids
            like = t.text if t.kind == "like" else ""
            t = declared[like] if like else t
            role = "value" if default == "input" and t.kind == "type" else policy.text or default
            axes = tuple(axis for axis in t.kids if axis.kind != "batch")
            result.append(Parameter(node.text, role, t.text, len(axes) < len(t.kids), axes, like))
    return result


def has_attribute(spec: Node, name: str) -> bool:
    return any(node.text == name for node in op_and_attributes(spec))


def members_of(names: tuple[Node, ...], spec: Node) -> list[Type]:
    sets = {item.text: item.kids for item in spec.kids if item.kind == "type set"}
    groups = [
        members_of(sets[name.text], spec)
        if name.text in sets
        else BUILT_IN_SETS.get(name.text) or [NUMBERS[name.text]]
        for name in names
    ]
    return list(dict.fromkeys(itertools.chain(*groups)))


def declared_types(spec: Node) -> dict[str, Type]:
    """The numbers, aliases and structs."""
    types = dict(NUMBERS)
    for item in spec.kids:
        if item.kind == "type set" and len(members := members_of(item.kids, spec)) == 1:
            types[item.text] = members[0]
        elif item.kind.endswith("struct"):
            declared = [(entry.text, entry.kids[1]) for entry in item.kids]
            fields = tuple(
                Field(name, types[t.text], tuple(int(n.text) for n in t.kids)) for name, t in declared
            )
            types[item.text] = Type(item.text, "V", 0, fields, item.kind != "struct")
    return types


def free_variables(spec: Node) -> dict[str, list[Type]]:
    return {v.text: members_of(v.kids, spec) for v in op_of(spec).kids[0].kids if v.kind == "variable"}


def derive(call: Node, types: dict[str, Type]) -> Type:
    first, last = types[call.kids[0].text], types[call.kids[-1].text]
    if call.text == "common":
        halves = {t for t in (first, last) if t.half}
        only_float = len(halves) == 1 and all(t.half or t.kind in "biu" for t in (first, last))
        return halves.pop() if only_float else common(first, last)
    return {"real": real_of, "complex": complex_of, "wide": wide}[call.text](first)


def specialisations(spec: Node) -> list[dict[str, Type]]:
    """The type of each variable, for each combination of the free ones."""
    free = free_variables(spec)
    result = [dict(zip(free, types, strict=True)) for types in itertools.product(*free.values())]
    for chosen, variable in itertools.product(result, op_of(spec).kids[0].kids):
        if variable.kind == "derived":
            chosen[variable.text] = derive(variable.kids[0], NUMBERS | chosen)
    return result


def bound_lengths(parameters: list[Parameter]) -> list[str]:
    """The lengths that the inputs bind, in order of appearance."""
    return list(
        dict.fromkeys(axis.text for p in parameters if not p.output for axis in p.axes if axis.kind == "name")
    )


def capacities_of(parameters: list[Parameter]) -> dict[str, Node]:
    """The n of each m <= n."""
    return {axis.text: axis.kids[0] for p in parameters for axis in p.axes if axis.kind == "bounded"}
