"""Summarises the output of `llvm-cov export` on stdin. Tests/Coverage/run calls it."""

import collections
import itertools
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).resolve().parents[2] / "Sources"
ERROR_PATH = re.compile(r"\bthrow\b|\bcatch\b|Error\(|\.failure\(")


def untaken(file: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """Regions, since a line such as `guard ... else { throw ... }` counts as covered whether or not it throws."""
    lines = Path(file["filename"]).read_bytes().splitlines(keepends=True)
    starts = [0, *itertools.accumulate(map(len, lines))]
    text = b"".join(lines)
    for (line, column, count, has_count, *_), (end_line, end_column, *_) in itertools.pairwise(file["segments"]):
        if has_count and count == 0:
            yield (
                line,
                " ".join(text[starts[line - 1] + column - 1 : starts[end_line - 1] + end_column - 1].decode().split()),
            )


def main() -> None:
    (data,) = json.load(sys.stdin)["data"]
    totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for file in data["files"]:
        path = Path(file["filename"]).relative_to(SOURCES)
        for name in (path.parts[0], "Sources"):
            totals[name].update(file["summary"]["lines"])
        for line, code in untaken(file):
            if ERROR_PATH.search(code) or ("--all" in sys.argv and re.search(r"\w", code)):
                print(f"{path}:{line}: {code[:110]}")
    for name, lines in sorted(totals.items(), key=lambda item: item[0] == "Sources"):
        print(f"{name:10} {lines['covered']:6} of {lines['count']:6} lines {lines['covered'] / lines['count']:7.1%}")


if __name__ == "__main__":
    main()
