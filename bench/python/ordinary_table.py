"""The results of ordinary.py as plain text, a line for each row."""

import re

from results import (
    BEST_PEER,
    COMPILED,
    COPY,
    EAGER,
    RESPELT,
    Results,
    Row,
    families,
    machine,
    speed_over,
    speeds,
    timings,
    verdicts,
)
from tables import describe_mean, figure, percent

LINE = "{:24}{:>10}{:>4}{:>6}{:>11}{:>11}{:>8}  {}"
TARGET_NAMES = {BEST_PEER: "peer", COPY: "copy", RESPELT: "spelling"}


def microseconds(row: Row, entry: str) -> str:
    seconds = timings(row).get(entry)
    return figure(seconds * 1e6) if seconds else row["entries"].get(entry, {}).get("outcome", "-")


def judgement(row: Row) -> str:
    judged = list(zip(row["targets"], verdicts(row), strict=True))
    missed = [TARGET_NAMES[target] for target, verdict in judged if verdict.missed]
    return (
        f"MISS {', '.join(missed)}" if missed else "pass" if all(verdict.met for _, verdict in judged) else ""
    )


def kernel_name(name: str, op: str) -> str:
    """Without the op's name, and the types of parameters and templates."""
    return re.sub(rf"^void |\(anonymous namespace\)::|\w+::|_{op}_{op}|[<(].*", "", name).strip()


def lines(row: Row) -> list[str]:
    share, speed = speeds(row).get(COPY), speed_over(row, BEST_PEER)
    cells = [row["name"], microseconds(row, "kgen"), row["launches"], percent(share) if share else "-"]
    cells += [microseconds(row, EAGER), microseconds(row, COMPILED), figure(speed) if speed else "-"]
    notes = [f"{name}: {entry['message']}" for name, entry in row["entries"].items() if "message" in entry]
    if kernels := row.get("kernels"):
        notes.append(
            " + ".join(f"{kernel_name(name, row['op'])} {figure(time * 1e6)}" for name, time in kernels)
        )
    return [LINE.format(*cells, judgement(row)), *(f"      {note}" for note in notes)]


def as_text(results: Results) -> str:
    heading = LINE.format(
        "Microseconds a call", "kgen", "#", "copy", "PyTorch", "compile", "x best", "Targets"
    )
    text = [machine(results), heading]
    for (setting, family), rows in families(results).items():
        text.append(f"-- {setting}/{family}. {describe_mean(rows).replace('*', '')}")
        text += [line for row in rows for line in lines(row)]
    return "\n".join(text)
