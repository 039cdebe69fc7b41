"""One HTML page that holds every table and plot, and needs no other file."""

import re
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from pathlib import Path

from results import Results, families, is_sweep, machine, row_id
from tables import Section, build_tables, family_table, outcome, sweep_summaries

STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }
body { color: #222; background: white }
img { max-width: 100%; display: block; margin: 0.5em 0 }
table { border-collapse: collapse; font-size: 90%; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: 0.2em 0.7em; border-bottom: 1px solid #ddd }
strong { color: firebrick }
pre { overflow-x: auto }
nav { columns: 15em; font-size: 90% }
nav a { display: block }
"""


def marked(text: str) -> str:
    return re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", escape(text))


def table(section: Section) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{marked(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(line("td", cells) for cells in section.lines)
    return f"<table>{line('th', section.heading)}{body}</table>" if body else ""


def image(svg: bytes | None, title: str) -> str:
    return (
        f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
        if svg
        else ""
    )


def parts(results: Results, changes: list[Section], drawn: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """A title and its HTML."""
    for section in [outcome(results), *changes, *sweep_summaries(results), *build_tables(results)]:
        yield section.title, f"<p>{marked(section.text)}</p>{table(section)}"
    for (_, family), rows in families(results).items():
        section = family_table(rows)
        body = (f"<p>{marked(section.text)}</p>" if section.text else "") + table(section)
        if is_sweep(family):
            body = f"<details><summary>Every point</summary>{body}</details>"
        yield section.title, image(drawn.get(row_id(rows[0])), section.title) + body


def write_page(results: Results, changes: list[Section], path: Path, can_draw: bool) -> None:
    drawn = {}
    if can_draw:
        from plots import drawings

        drawn = drawings(results)
    titled = list(parts(results, changes, drawn))
    links = "".join(f'<a href="#part{k}">{escape(title)}</a>' for k, (title, _) in enumerate(titled))
    path.write_text(
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f"<title>kgen benchmarks</title><style>{STYLE}</style>"
        f"<h1>kgen benchmarks</h1><pre>{escape(machine(results))}</pre>"
        + image(drawn.get("headline"), "kgen, the best peer and copy on the large GPU rows")
        + f"<nav>{links}</nav>\n"
        + "".join(
            f'<h2 id="part{k}">{escape(title)}</h2>\n{body}\n' for k, (title, body) in enumerate(titled)
        ),
        encoding="utf-8",
    )
