"""Puts the worker into the wheel, which makes it a wheel for this platform."""

import re
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# By an ELF header's e_machine.
MACHINES = {62: "x86_64", 183: "aarch64"}


class BundleWorker(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).resolve().parents[1]
        binary = checkout / ".build/bundle/cardpipe"
        subprocess.run([checkout / ".ci/bundle", binary], check=True)
        build_data["force_include"][str(binary)] = "cardpipe/bin/cardpipe"
        build_data["force_include"][str(checkout / "protocol/changelog.md")] = "cardpipe/changelog.md"
        build_data["pure_python"] = False
        build_data["extra_metadata"][str(checkout / "LICENSE")] = "LICENSE"
        # The newest symbol version that the binary names is the oldest glibc that loads it.
        elf = binary.read_bytes()
        glibc = max(map(int, re.findall(rb"GLIBC_2\.(\d+)", elf)))
        build_data["tag"] = f"py3-none-manylinux_2_{glibc}_{MACHINES[int.from_bytes(elf[18:20], 'little')]}"
