"""Prints benchmark results as Markdown tables, draws them, or compares two runs."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from page import write_page
from results import Results, families, is_sweep, load, machine
from tables import Section, build_tables, comparison, family_table, outcome, sweep_summaries


def sections(results: Results) -> list[Section]:
    """A sweep is summed up in one line; the page has its points."""
    plain = [family_table(rows) for (_, family), rows in families(results).items() if not is_sweep(family)]
    return [*plain, *sweep_summaries(results), *build_tables(results), outcome(results)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", type=Path, nargs="+", help="several are joined, and a later row replaces an earlier"
    )
    parser.add_argument(
        "--before", type=Path, metavar="JSON", help="list the rows that got slower or faster since"
    )
    parser.add_argument("--page", type=Path, metavar="HTML", help="write one page with every table and plot")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write headline.png and sizes.png there")
    arguments = parser.parse_args()

    results = load(*arguments.results)
    changes = comparison(load(arguments.before), results) if arguments.before else []
    if not changes:
        print(f"```\n{machine(results)}\n```\n")
    print("\n\n".join(section.markdown() for section in changes or sections(results)))

    can_draw = find_spec("matplotlib") is not None
    if (arguments.plots or arguments.page) and not can_draw:
        print("\nNo plots: matplotlib is not installed.")
    try:
        if arguments.plots and can_draw:
            from plots import save_pictures

            print("\nPlots:", *save_pictures(results, arguments.plots))
        if arguments.page:
            write_page(results, changes, arguments.page, can_draw)
            print("\nThe page:", arguments.page.resolve())
    except OSError as error:
        raise SystemExit(f"{error.filename}: {error.strerror}") from None


if __name__ == "__main__":
    main()
