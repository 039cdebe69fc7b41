"""Adds @specialize to a spec, and chooses constants for its calls. The evaluator ignores the attribute."""

import random
import re
from dataclasses import replace

from arguments import is_setting
from elements import INTEGERS
from signature import bound_lengths, op_and_attributes, parameters_of
from syntax import Node

# Around the lengths at which kgen unrolls a loop.
LENGTHS = [0, 1, 2, 2, 3, 3, 4, 4, 5, 8, 16, 17, 64]
TYPES = {t.name: t for t in INTEGERS}


def with_constants(spec: Node, seed: int, share: float) -> Node:
    """So large a share of the seeds gets the attribute, if the op has a length or an integer parameter."""
    dice = random.Random(seed)
    outermost, *_ = nodes = op_and_attributes(spec)
    parameters = parameters_of(nodes[-1])
    choices = dict.fromkeys(bound_lengths(parameters), LENGTHS)
    for p in parameters:
        if p.role == "value" and p.type_name in TYPES:
            lowest, highest = TYPES[p.type_name].limits
            extremes = [lowest, max(lowest, -1), min(highest, 2**63 - 1)]
            may_be_length = p.type_name == "i64" or is_setting(p.name)
            choices[p.name] = LENGTHS + extremes * (not may_be_length)
    if not choices or dice.random() >= share:
        return spec
    names = dice.sample(list(choices), dice.randint(1, min(3, len(choices))))
    values = {name: set(dice.choices(choices[name], k=1 + (name == names[0]))) for name in names}
    entries = [f"{name}: {' | '.join(map(str, sorted(values[name])))}" for name in names]
    attribute = Node("attribute", f"@specialize({', '.join(entries)})", (outermost,))
    return replace(spec, kids=tuple(attribute if item is outermost else item for item in spec.kids))


def choose_constants(spec: Node, dice: random.Random) -> dict[str, int]:
    """Mostly one of the attribute's combinations, and otherwise a part of one."""
    text = " ".join(node.text for node in op_and_attributes(spec) if node.kind == "attribute")
    entries = re.findall(r"(\w+) ?:([-\d |]+)", text)
    chosen = {name: int(dice.choice(values.replace(" ", "").split("|"))) for name, values in entries}
    return {name: value for name, value in chosen.items() if dice.random() < 0.85}
