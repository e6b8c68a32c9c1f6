"""An emulated Windows machine: Wine, with conda-forge's Windows Python and reprobox's Windows build."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support import ROOT, need, uv

FOLDER = ROOT / "build" / "wine"
DRIVE = FOLDER / "prefix" / "drive_c"
PYTHON = r"C:\Python\python.exe"
PACKAGES = ("ipykernel", "numpy==1.26.4", "pandas==2.1.4", "pytest", "uv")
# Go asks this library for random bytes, and Wine 8 does not have it.
RANDOM_SOURCE = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""
# Wine 8 does not have the newer call to delete a file either.
OLDER_DELETION = "package windows\n\nfunc init() { TestDeleteatFallback = true }\n"


def program():
    return need(shutil.which("wine64", path=os.environ["PATH"] + ":/usr/lib/wine"), "wine")


def variables():
    """Return the few environment variables that Wine needs. Others would point Windows programs at Linux files."""
    kept = {name: os.environ[name] for name in ("PATH", "TERM") if name in os.environ}
    kept["HOME"] = str(FOLDER / "home")  # Wine links the user's Documents folder to HOME
    search = r"C:\Python;C:\Python\Scripts;C:\Python\Library\bin"
    return dict(kept, WINEPREFIX=str(DRIVE.parent), WINEDEBUG="-all", WINEPATH=search, LANG="en_US.UTF-8")


def install():
    """Create the Wine prefix if it does not exist, and install the current reprobox in it."""
    python = DRIVE / "Python"
    if not (FOLDER / "installed").exists():
        shutil.rmtree(FOLDER, ignore_errors=True)
        (FOLDER / "home").mkdir(parents=True)
        subprocess.run([program(), "wineboot", "--init"], env=variables(), check=True, capture_output=True)
        compiler = need(shutil.which("x86_64-w64-mingw32-gcc"), "x86_64-w64-mingw32-gcc")
        library = [compiler, "-shared", "-x", "c", "-", "-o", DRIVE / "windows/system32/bcryptprimitives.dll"]
        subprocess.run([*library, "-ladvapi32"], input=RANDOM_SOURCE, text=True, check=True)
        create = ["create", "--quiet", "--yes", "--platform", "win-64", "--channel", "conda-forge", "--prefix", python]
        subprocess.run([need(shutil.which("micromamba"), "micromamba"), *create, "python=3.11"], check=True)
        target = ["--target", python / "Lib/site-packages", "--python-platform", "windows", "--python-version", "3.11"]
        uv("pip", "install", *target, *PACKAGES)
        (python / "Scripts").mkdir(exist_ok=True)
        shutil.copy(python / "Lib/site-packages/bin/uv.exe", python / "Scripts")
        (FOLDER / "installed").touch()
    go = subprocess.run(["go", "env", "GOROOT"], capture_output=True, text=True, check=True).stdout.strip()
    (FOLDER / "wine.go").write_text(OLDER_DELETION)
    added = {f"{go}/src/internal/syscall/windows/wine_windows.go": str(FOLDER / "wine.go")}
    (FOLDER / "overlay.json").write_text(json.dumps({"Replace": added}))
    build = ["go", "build", "-overlay", FOLDER / "overlay.json", "-o", python / "Scripts/reprobox.exe"]
    subprocess.run([*build, "./cmd/reprobox"], cwd=ROOT, env={**os.environ, "GOOS": "windows"}, check=True)
    run("reprobox", "install-extension", "--python", PYTHON, folder=DRIVE)


def run(*command, folder=DRIVE / "work", status=0):
    """Run a Windows program, and return what it printed."""
    options = {"cwd": folder, "env": variables(), "input": "", "capture_output": True, "errors": "replace"}
    done = subprocess.run([program(), *map(str, command)], check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout or done.stderr


def fresh_folder(files):
    """Empty C:\\work, and write files. Their names are relative to it."""
    for name in ("work", "sets", "users/*/Documents/study"):
        for folder in DRIVE.glob(name):
            shutil.rmtree(folder)
    (DRIVE / "work").mkdir()
    for name, content in files.items():
        path = Path(os.path.normpath(DRIVE / "work" / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.replace("\n", "\r\n").encode())
    return DRIVE / "work"
