"""Build the Go binary into the wheel, as a script that is installed next to the environment's Python."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so it runs on any libc.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class GoBuild(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise SystemExit("Building reprobox from source needs Go on PATH: see https://go.dev/doc/install")
        system, arch = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split()
        if f"{system}/{arch}" not in PLATFORMS:
            raise SystemExit(f"reprobox has no build for {system}/{arch}")
        binaries = {system: "reprobox.exe" if system == "windows" else "reprobox"}
        # Other systems get their sandbox from a Linux container, and --on sends it this binary.
        binaries.setdefault("linux", f"reprobox-linux-{arch}")
        self._folder = tempfile.TemporaryDirectory()
        for target, name in binaries.items():
            binary = os.path.join(self._folder.name, name)
            build = ["go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/reprobox"]
            subprocess.run(build, cwd=self.root, env={**os.environ, "CGO_ENABLED": "0", "GOOS": target}, check=True)
            build_data["shared_scripts"][binary] = name
        build_data.update(pure_python=False, tag="py3-none-" + PLATFORMS[f"{system}/{arch}"])

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
