"""Puts the worker into the wheel, which makes it a wheel for this platform."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleWorker(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).resolve().parents[1]
        binary = checkout / ".build/bundle/cardpipe"
        subprocess.run([checkout / ".ci/bundle", binary], check=True)
        build_data["force_include"][str(binary)] = "cardpipe/bin/cardpipe"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
