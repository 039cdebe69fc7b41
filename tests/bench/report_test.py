"""The report's verdicts, on results made up here: report_test.py FOLDER_OF_THE_SCRIPTS"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

SCRIPT = Path(sys.argv[1]) / "report.py"


def row(
    family: str, name: str, megabytes: int, times: dict[str, float | None], **more: Any
) -> dict[str, Any]:
    """A time of None stands for a wrong result."""
    entries = {
        who: {"outcome": "right", "seconds": seconds, "spread": 0.02}
        if seconds
        else {"outcome": "wrong", "message": "1 < 2"}
        for who, seconds in times.items()
    }
    described = {
        "setting": "gpu",
        "family": family,
        "name": name,
        "workload": "made up",
        "bytes": megabytes * 1e6,
    }
    return (
        described
        | {"launches": 1, "longest": 0, "most_launches": 0, "targets": {}, "entries": entries}
        | more
    )


def point(name: str, megabytes: int, seconds: float | None) -> dict[str, Any]:
    """Beside a headline of 1,000 GB/s."""
    times = {"kgen": seconds, "headline": megabytes * 1e-6}
    return row(
        "sweep map",
        name,
        megabytes,
        times,
        axis="elements",
        at=megabytes,
        targets={"headline": 0.7} if megabytes > 100 else {},
    )


SWEEP = [
    row("sweep map", "headline", 1000, {"kgen": 1e-3, "copy": 0.5e-3}),
    point("small", 1, 1),
    point("good", 710, 1e-3),
    point("close", 699, 1e-3),
    point("cliff", 250, 1e-3),
    point("broken", 500, None),
]


class Report(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def saved(self, name: str, rows: list[dict[str, Any]]) -> Path:
        (self.folder / name).write_text(json.dumps({"machine": "none", "rows": rows}))
        return self.folder / name

    def report(self, *arguments: str | Path) -> str:
        return subprocess.check_output([sys.executable, "-B", SCRIPT, *arguments], encoding="utf-8")

    def test_a_sweep_names_its_misses(self) -> None:
        text = self.report(self.saved("a", SWEEP))
        self.assertIn(
            "| map | 1,000 (50%) | 5 (3) | cliff: 25% | cliff: 25%; close: 69%; broken: **wrong** |", text
        )
        self.assertIn("Sweeps: 1 met, 2 missed, 1 not measured.", text)

    def test_a_later_file_replaces_a_row(self) -> None:
        text = self.report(self.saved("a", SWEEP), self.saved("b", [point("cliff", 900, 1e-3)]))
        self.assertIn("| 5 (3) | close: 69% | close: 69%; broken", text)

    def test_what_got_slower_is_listed_worst_first(self) -> None:
        after = {"noisy": 1.03, "slower": 1.1, "faster": 0.5, "slowest": 4, "lost": None}
        old = [row("maps", name, 1, {"kgen": 1}) for name in [*after, "resized"]]
        new = [row("maps", name, 1, {"kgen": seconds}) for name, seconds in after.items()]
        new.append(row("maps", "resized", 9, {"kgen": 9}))
        text = self.report(self.saved("new", new), "--before", self.saved("old", old))
        self.assertIn("3 slower, 1 faster, 1 within the noise. 1 left out", text)
        self.assertRegex(
            text, r"(?s)# Slower.*/lost .*/slowest .* 0\.250 .*/slower .*# Faster.*/faster .* 2\.00 "
        )

    def test_ordinary_ops_are_averaged_over_their_best_peers(self) -> None:
        rows = [
            row("ordinary", "fast", 1, {"kgen": 1, "PyTorch": 9, "torch.compile": 8, "copy": 0.5}, size=1),
            row("ordinary", "slow", 1, {"kgen": 2, "PyTorch": 1, "torch.compile": 5}, size=1),
        ]
        self.assertIn(
            "2 of 2 rows: 2.00x the best peer. Target 1.2x: met.", self.report(self.saved("a", rows))
        )
        rows.append(row("ordinary", "broken", 1, {"kgen": None, "PyTorch": 1}, size=1))
        text = self.report(self.saved("b", rows))
        self.assertIn("2 of 3 rows: 2.00x the best peer. Target 1.2x: **missed**.", text)

    def test_the_page_stands_alone(self) -> None:
        self.report(self.saved("a", SWEEP), "--page", self.folder / "page")
        page = (self.folder / "page").read_text(encoding="utf-8")
        self.assertIn("<td><strong>wrong</strong></td><td>1 &lt; 2</td>", page)
        self.assertNotRegex(page, r'(src|href)="(?!#|data:)')


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
