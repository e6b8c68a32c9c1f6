"""A git repository of the package `app`, with its releases on an index."""

import hashlib
import subprocess

from index import WORKS

# Like setuptools, this build backend copies the files in a folder that it never empties.
BACKEND = """
import os, pathlib, shutil, subprocess, zipfile
def build_wheel(folder, *settings, **more):
    exec(pathlib.Path("building.txt").read_text())
    shutil.copytree("app", "build/app", dirs_exist_ok=True)
    with zipfile.ZipFile(folder + "/app-0.dev0-py3-none-any.whl", "w") as wheel:
        for file in pathlib.Path("build").rglob("*.py"):
            wheel.write(file, file.relative_to("build"))
        wheel.writestr("app-0.dev0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 0.dev0\\n")
        wheel.writestr("app-0.dev0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("app-0.dev0.dist-info/RECORD", "")
    return "app-0.dev0-py3-none-any.whl"
"""
SETTINGS = '[project]\nname = "app"\n[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


class Repository:
    def __init__(self, top, index, subfolder=""):
        self.top, self.index, self.folder = top, index, top / subfolder
        self.folder.mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        self.git("remote", "add", "origin", "git@github.com:owner/app.git")
        self.write({"pyproject.toml": SETTINGS, "backend.py": BACKEND, "building.txt": ""})
        # Two repositories that began with the same message in the same second would share a commit.
        self.commit(f"Start {top}", WORKS)

    def git(self, *args):
        settings = ["user.name=Test", "user.email=test@example.org", "commit.gpgsign=false"]
        flags = [word for setting in settings for word in ("-c", setting)]
        return subprocess.check_output(["git", *flags, *args], cwd=self.top, text=True).strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, subject, code=None, **files):
        """Commit, and return the hash. Each extra keyword argument writes the file NAME.txt."""
        self.write({f"{name}.txt": text for name, text in files.items()})
        if code is not None:
            self.write({"app/__init__.py": code})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def release(self, version, tag="v{}", code=None):
        """Tag HEAD and publish a wheel. Pass `code` if the wheel's code must differ from the commit's."""
        self.git("tag", "--annotate", "--message", "A release", tag.format(version))
        self.index.add("app", version, code or (self.folder / "app" / "__init__.py").read_text())

    def state(self):
        """Return the modification time and the hash of every file, including those in .git."""
        files = (file for file in self.top.rglob("*") if file.is_file())
        return {file: (file.stat().st_mtime_ns, hashlib.sha256(file.read_bytes()).digest()) for file in files}
