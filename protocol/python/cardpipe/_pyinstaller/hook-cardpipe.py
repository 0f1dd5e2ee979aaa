"""Takes the worker into a frozen program, at the place where the client looks for it."""

from pathlib import Path

binaries = [(str(Path(__file__).parents[1] / "bin/cardpipe"), "cardpipe/bin")]
