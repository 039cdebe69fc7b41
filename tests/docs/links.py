"""usage: links.py ROOT.  Checks that the manual can be navigated.

Every relative link in a Markdown file must name a file that exists and, after "#", a heading in it. The index
must list every page, and a page that a source file cites must exist.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def is_source_folder(path: Path) -> bool:
    """Whether it is neither hidden, a link, a build tree nor a virtual environment."""
    is_generated = any((path / mark).exists() for mark in ("CMakeCache.txt", "pyvenv.cfg"))
    return not (is_generated or path.is_symlink() or path.name.startswith((".", "build")))


def files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and is_source_folder(path):
            yield from files(path)


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{k}" if k else name for name, count in counts.items() for k in range(count)}


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each relative link: as written, the file that it names, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", link):
            name, _, anchor = unquote(link).partition("#")
            yield link, (page.parent / name).resolve() if name else page, anchor


def faults(root: Path) -> Iterator[str]:
    listed = {target for _, target, _ in links(root / "docs/README.md")}
    for path in files(root):
        name = path.relative_to(root)
        if path.suffix != ".md":
            for cited in re.findall(rb"\bdocs/[\w/-]+\.md", path.read_bytes()):
                if not (root / cited.decode()).exists():
                    yield f"{name}: cites {cited.decode()}, which does not exist"
            continue
        if path.parent.parent == root / "docs" and path not in listed:
            yield f"{name}: is not in the index"
        for link, target, anchor in links(path):
            if not target.exists():
                yield f"{name}: {link}: no such file"
            elif anchor and target.suffix == ".md" and anchor not in anchors(target):
                yield f"{name}: {link}: no such heading"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
