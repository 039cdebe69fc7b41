"""Prints a letter for each character of a spec, by the scope that a TextMate engine gives it."""

import json
import sys
import tempfile
from pathlib import Path

from babi.highlight import Grammars, highlight_line

LETTERS = {
    "storage": "k",
    "keyword.control": "k",
    "constant.language": "v",
    "support.type": "t",
    "support.function": "f",
    "entity.name": "i",
    "meta.preprocessor": "a",
    "string": "s",
    "constant.numeric": "n",
    "comment.line.documentation": "d",
    "comment": "c",
}


def mark(character: str, scope: str) -> str:
    plain = " " if character == " " else "."
    return next((letter for start, letter in LETTERS.items() if scope.startswith(start)), plain)


def main(extension: Path, spec: Path) -> None:
    offers = json.loads((extension / "package.json").read_text())["contributes"]
    (language,), (grammar,) = offers["languages"], offers["grammars"]
    assert spec.suffix in language["extensions"]
    assert grammar["language"] == language["id"]
    assert json.loads((extension / language["configuration"]).read_text())["comments"]["lineComment"] == "#"

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, grammar["scopeName"] + ".json").write_text((extension / grammar["path"]).read_text())
        compiler = Grammars(folder).compiler_for_scope(grammar["scopeName"])
    state = compiler.root_state
    for number, line in enumerate(spec.read_text().splitlines()):
        state, regions = highlight_line(compiler, state, line + "\n", number == 0)
        print("".join(mark(c, scopes[-1]) for start, end, scopes in regions for c in line[start:end]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
