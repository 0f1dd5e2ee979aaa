"""Joins the coverage of several binaries. Usage: report.py LLVM_COV PROFILE BINARY...

llvm-cov can take them all at once, but then loses what only the later ones ran of a function that is not exported.
"""

import collections
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "Sources"
ERROR_PATH = re.compile(rb"\bthrow\b|\bcatch\b|Error\(|\.failure\(")


def export(binary: str, form: str) -> str:
    command = [
        sys.argv[1],
        "export",
        f"--format={form}",
        "--instr-profile",
        sys.argv[2],
        binary,
        "--sources",
        str(SOURCES),
    ]
    return subprocess.check_output(command, text=True)


def print_untaken_error_paths(binaries: list[str]) -> None:
    """By region, since a line such as `guard ... else { throw ... }` counts as run whether or not it throws."""
    untaken: dict[Path, set[int]] = {}
    for binary in binaries:
        for file in json.loads(export(binary, "text"))["data"][0]["files"]:
            path = Path(file["filename"])
            line_starts = [0, *itertools.accumulate(map(len, path.read_bytes().splitlines(keepends=True)))]
            marks = [
                (line_starts[line - 1] + column - 1, has_count and count == 0)
                for line, column, count, has_count, *_ in file["segments"]
            ]
            offsets = {
                n for (start, is_zero), (end, _) in itertools.pairwise(marks) if is_zero for n in range(start, end)
            }
            untaken[path] = untaken.get(path, offsets) & offsets
    for path, offsets in sorted(untaken.items()):
        text = path.read_bytes()
        for line in sorted(
            {text.count(b"\n", 0, m.start()) for m in ERROR_PATH.finditer(text) if m.start() in offsets}
        ):
            print(f"{path.relative_to(SOURCES)}:{line + 1}: {text.splitlines()[line].decode().strip()}")


def print_lines(binaries: list[str]) -> None:
    runs: collections.Counter[tuple[str, str]] = collections.Counter()
    for binary in binaries:
        for record in export(binary, "lcov").split(f"SF:{SOURCES}/")[1:]:
            for line, count in re.findall(r"^DA:(\d+),(\d+)", record, re.MULTILINE):
                runs[record.partition("\n")[0], line] += int(count)
    for prefix in [*sorted({name.partition("/")[0] + "/" for name, _ in runs}), ""]:
        lines = [count > 0 for (name, _), count in runs.items() if name.startswith(prefix)]
        print(f"Sources/{prefix:11} {sum(lines):5} of {len(lines):5} lines {sum(lines) / len(lines):7.1%}")


if __name__ == "__main__":
    print_untaken_error_paths(sys.argv[3:])
    print_lines(sys.argv[3:])
