"""statements.py KGEN SPEC...: compares each op's plan with what the comments above the op state.

    # cpu: launches 2; choices slices; scratch f32[..]; passes x 2, y 1, scratch 2
    # gpu: launches 1; choices rows; passes x 1, y 1

Work a statement out from the spec; one that is copied from kgen's output tests nothing. It describes a call
that takes the op's first plan, and the preferred child of every choice. A clause that is left out states that
there is none.

    launches   kernels and sorts, also within a chain. Those that cover a stencil's halo do not count
    choices    in order; `interior` is followed by its halo, at the start and end of each axis; `?` is a
               width that the call decides; `chain` is followed by the number of axes that it may cut
    scratch    in order of first use; `a, b` are live together, and in `a then b` they are not
    passes     for each array, the launches that read it plus those that write it. All scratch counts as one
    gathers    the arrays that are read one element at a time
    rows       the arrays whose rows are gathered whole
    checked    the launches that check an index for each element
    tiled      the launches that are contractions, or reductions over all pairs
    second     `second plan N`: calls of some sizes take another plan, which stores less and has N launches
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Clauses = dict[str, str]


@dataclass
class Line:
    """A line of a dump, with those that are indented under it."""

    text: str
    children: list["Line"] = field(default_factory=list)

    def after(self, start: str) -> list[str]:
        """The rest of each line directly under this one that starts so."""
        return [child.text.removeprefix(start) for child in self.children if child.text.startswith(start)]


def parse_dump(dump: str) -> list[Line]:
    open_lines = [(-1, Line(""))]
    for text in filter(None, dump.splitlines()):
        indent = len(text) - len(text.lstrip())
        while open_lines[-1][0] >= indent:
            open_lines.pop()
        line = Line(text.strip())
        open_lines[-1][1].children.append(line)
        open_lines.append((indent, line))
    return open_lines[0][1].children


def preferred_path(node: Line) -> Iterator[Line]:
    """Yields the choices and stages that a call meets."""
    kind = node.text.split()[0]
    if kind in ("kernel", "primitive", "choice"):
        yield node
    if kind in ("on", "sequence", "choice"):
        for child in node.children[: 1 if kind == "choice" else None]:
            yield from preferred_path(child)


def names(stage: Line, start: str) -> list[str]:
    return [name for listed in stage.after(start) for name in listed.split(", ")]


def scratch_clause(plan: Line, used: list[str]) -> str:
    clause, live_until = "", 0
    for declaration in plan.after("scratch "):
        [(name, shape, first, last)] = re.findall(r"^(\S+): (.*) in steps (\d+) to (\d+)$", declaration)
        if name in used:
            clause += (" then " if int(first) > live_until else ", ") + shape if clause else shape
            live_until = int(last)
    return clause


def choice_clause(line: str) -> str:
    name, halo = line.removeprefix("choice ").partition(":")[0], line.partition("a halo of ")[2]
    while "(" in halo:
        halo = re.sub(r"\([^()]*\)", "?", halo)
    return " ".join([name, *(width if width.isdigit() else "?" for width in halo.split(", ") if width)])


def counts_clause(counts: Counter[str]) -> str:
    return ", ".join(sorted(f"{name} {count}" for name, count in counts.items()))


def measure(plan: Line, device: Line) -> Clauses:
    path = list(preferred_path(device))
    choices = [node.text for node in path if node.text.startswith("choice")]
    stages = [node for node in path if not node.text.startswith("choice")]
    used = [name for stage in stages for name in names(stage, "reads ") + names(stage, "writes ")]
    clauses = {
        "launches": len(stages),
        "choices": ", ".join(map(choice_clause, choices)),
        "scratch": scratch_clause(plan, used),
        "passes": counts_clause(Counter("scratch" if name.startswith("$") else name for name in used)),
        "gathers": ", ".join(sorted({name for stage in stages for name in names(stage, "gathers from ")})),
        "rows": ", ".join(sorted({name for stage in stages for name in names(stage, "gathers rows of ")})),
        "tiled": sum(bool(stage.after("in tiles of ")) for stage in stages),
        "checked": sum(bool(stage.after("checks indices")) for stage in stages),
    }
    return {name: str(value) for name, value in clauses.items() if value}


def parse_clauses(text: str) -> Clauses:
    clauses = dict(clause.split(" ", 1) for clause in text.split("; "))
    for unordered in {"passes", "gathers", "rows"} & clauses.keys():
        clauses[unordered] = ", ".join(sorted(clauses[unordered].split(", ")))
    return clauses


def read_statements(spec: Path) -> dict[tuple[str, str], Clauses]:
    """Maps each op's name and device to its clauses."""
    statements: dict[tuple[str, str], Clauses] = {}
    above: dict[str, Clauses] = {}
    for line in spec.read_text().splitlines():
        if statement := re.fullmatch(r"# (cpu|gpu|cpu, gpu): (.*)", line):
            above |= dict.fromkeys(statement[1].split(", "), parse_clauses(statement[2]))
        elif op := re.match(r"op (\w+)", line):
            statements |= {(op[1], device): clauses for device, clauses in above.items()}
            above = {}
    return statements


def measure_all(plans: list[Line]) -> dict[tuple[str, str], Clauses]:
    """An op's plans come in the order in which a call tries them."""
    found: dict[tuple[str, str], Clauses] = {}
    second: dict[tuple[str, str], Clauses] = {}
    for plan in plans:
        for device in (child for child in plan.children if child.text.startswith("on the ")):
            key, clauses = (plan.text.split()[1], device.text.split()[-1]), measure(plan, device)
            if "storing less" in plan.text:
                second.setdefault(key, {"second": f"plan {clauses['launches']}"})
            else:
                found.setdefault(key, clauses | second.get(key, {}))
    return found


def differences(kgen: Path, spec: Path) -> list[str]:
    """A line for each plan that is not as stated. A plan with no statement is one, and so is the reverse."""
    dump = subprocess.check_output([kgen, "--dump=sizes", spec], text=True)
    stated = read_statements(spec)
    found = measure_all(parse_dump(dump))
    return [
        f"{spec.name}: {op} on the {device}\n"
        f"  stated {stated.get((op, device))}\n  found  {found.get((op, device))}"
        for op, device in sorted(stated.keys() | found.keys())
        if stated.get((op, device)) != found.get((op, device))
    ]


if __name__ == "__main__":
    wrong = [line for spec in sys.argv[2:] for line in differences(Path(sys.argv[1]), Path(spec))]
    sys.exit("\n".join(wrong) or None)
