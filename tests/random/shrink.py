"""Cuts a failing spec down, one subtree at a time, while it still fails in the same way."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from batches import Batch, Finding
from modules import BuildError, Toolchain, check_spec
from syntax import NOTHING, Node, show

EXPRESSIONS = ("unary", "binary", "choice", "call", "index", "field", "list")
LISTS = ("file", "block", "parameters", "clauses", "struct", "packed struct")
CANDIDATES_IN_A_MODULE = 8


def simpler(node: Node) -> Iterator[Node]:
    """What could stand in a node's place."""
    for k, kid in enumerate(node.kids):
        if (node.kind in LISTS and kid.kind != "op") or kid.kind == "named":
            yield replace(node, kids=node.kids[:k] + node.kids[k + 1 :])
        if node.kind == "block" and kid.kind in ("if", "for", "while"):
            yield replace(node, kids=node.kids[:k] + kid.kids[1].kids + node.kids[k + 1 :])
    if node.kind == "attribute":
        yield node.kids[0]
    if node.kind == "if" and node.kids[2] != NOTHING:
        yield replace(node, kids=(*node.kids[:2], NOTHING))
    if node.kind in EXPRESSIONS:
        yield from (Node("number", "1"), Node("name", "true"))
        yield from (
            inner for kid in node.kids for inner in (kid, *kid.kids) if inner.kind in (*EXPRESSIONS, "name")
        )


def variants(node: Node) -> Iterator[Node]:
    yield from simpler(node)
    for k, kid in enumerate(node.kids):
        for changed in variants(kid):
            yield replace(node, kids=(*node.kids[:k], changed, *node.kids[k + 1 :]))


def without_unused(spec: Node) -> Node:
    """Drops the items, `let`s and parameters that nothing names."""
    used = {node.text for node in spec.walk() if node.kind in ("name", "call", "type", "array type", "like")}

    def pruned(node: Node, optional: bool) -> Node:
        removable = (
            "fn",
            "extern fn",
            "type set",
            "struct",
            "packed struct",
            "const",
            "let",
            "var",
            *["parameter"] * optional,
        )
        kept = [kid for kid in node.kids if kid.kind not in removable or kid.text in used]
        return replace(node, kids=tuple(pruned(kid, node.kind == "op") for kid in kept))

    result = pruned(spec, False)
    return result if result == spec else without_unused(result)


def size(spec: Node) -> int:
    return sum(1 for _ in spec.walk())


def worth_running(tools: Toolchain, finding: Finding, spec: Node, folder: Path) -> bool:
    try:
        check_spec(tools, spec, folder)
    except BuildError as error:
        return Finding(finding.case, "build", str(error)).kind == finding.kind
    return not finding.kind.startswith("kgen")


def shrink(batch: Batch, finding: Finding, modules: int = 25) -> Finding:
    """Compiles at most so many modules of candidates, smallest first."""
    tried: set[str] = set()
    tools = batch.tools
    paths = [finding.path] if finding.path != "build" else [p for p in batch.paths if p in ("sim", "gpu")]
    with tempfile.TemporaryDirectory(prefix="kgen-shrink-") as folder:
        for _ in range(modules):
            cases = []
            candidates = {c for v in variants(finding.case.spec) for c in (v, without_unused(v))}
            for spec in sorted(candidates, key=lambda c: (size(c), show(c))):
                if show(spec) not in tried and worth_running(tools, finding, spec, Path(folder)):
                    cases.append(replace(finding.case, spec=spec))
                tried.add(show(spec))
                if len(cases) == CANDIDATES_IN_A_MODULE:
                    break
            if not cases:
                break
            findings = type(batch)(tools, cases, paths).run().findings
            same = [found for found in findings if found.kind == finding.kind]
            finding = min([*same, finding], key=lambda found: size(found.case.spec))
    return finding
