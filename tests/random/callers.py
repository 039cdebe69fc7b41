"""Writes C that calls an op's wrapper and typed functions, given the address of each argument.

The signatures follow docs/reference/c-api.md, not the generated header, so the C compiler checks both.
"""

from elements import C64, C128, F32, F64, Type
from signature import (
    Parameter,
    bound_lengths,
    capacities_of,
    declared_types,
    free_variables,
    has_attribute,
    op_of,
    parameters_of,
    specialisations,
)
from syntax import Node


def value_type(t: Type, spec: Node, suffix: str) -> str:
    if t.fields:
        items = [item.text if item.kind != "import" else item.kind for item in spec.kids]
        return f"{'parts' if 'import' in items[items.index(t.name) :] else 'batch'}_{t}{suffix}"
    if t.integer:
        return f"{'u' * (t.kind == 'u')}int{t.bits}_t"
    return {F32: "float", F64: "double", C64: "kg_c64", C128: "kg_c128"}.get(t.read, "bool")


def variable_value_type(spec: Node, name: str) -> str:
    """How the wrapper takes a value whose type is this variable."""
    return "double" if all(types[name].kind == "f" for types in specialisations(spec)) else "kg_scalar"


def unsettled_variables(spec: Node) -> list[str]:
    settled = {p.type_name for p in parameters_of(op_of(spec)) if p.role in ("input", "inout")}
    return [name for name in free_variables(spec) if name not in settled]


def needs_device(parameters: list[Parameter]) -> bool:
    return not any(p.role in ("input", "inout") for p in parameters)


def typed_name(spec: Node, types: dict[str, Type], on_gpu: bool) -> str:
    return "".join(f"_{types[name]}" for name in free_variables(spec)) + ("_cuda" if on_gpu else "_cpu")


def caller(suffix: str, name: str, by_value: list[str], takes_stream: bool) -> str:
    """`by_value` has each argument's type, or nothing for a pointer."""
    arguments = [f"*({t} *)at[{k}]" if t else f"at[{k}]" for k, t in enumerate(by_value)]
    call = f"batch_op{suffix}{name}({', '.join(arguments + ['NULL'] * takes_stream)})"
    return f"int call{suffix}{name}(void **at) {{ return {call}; }}\n"


def callers_of(spec: Node, suffix: str, with_gpu: bool) -> str:
    parameters, known = parameters_of(op_of(spec)), declared_types(spec)

    def passed(p: Parameter, types: dict[str, Type]) -> str:
        if p.role != "value":
            return ""
        t = types.get(p.type_name)
        return value_type(t, spec, suffix) if t else variable_value_type(spec, p.type_name)

    leading = ["kg_device"] * needs_device(parameters) + ["kg_dtype"] * len(unsettled_variables(spec))
    text = caller(suffix, "", leading + [passed(p, known) for p in parameters], takes_stream=True)
    sizes = ["int64_t"] * (any(p.batched for p in parameters) + len(bound_lengths(parameters)))
    for types in specialisations(spec):
        by_value = (
            [passed(p, known | types) for p in parameters] + sizes + [""] * len(capacities_of(parameters))
        )
        for on_gpu in {False, with_gpu and not has_attribute(spec, "@cpu_only")}:
            text += caller(suffix, typed_name(spec, types, on_gpu), by_value, takes_stream=on_gpu)
    return text
