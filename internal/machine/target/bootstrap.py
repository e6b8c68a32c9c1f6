"""Runs on the remote machine: receives the binaries that are missing there, and then executes `reprobox serve`.

It reads its input unbuffered, since the rest of the input belongs to the server.
"""

import hashlib
import json
import os
import platform
import shutil
import sys
import tempfile


def send(**message: object) -> None:
    os.write(1, b"\nreprobox:" + json.dumps(message).encode() + b"\n")


def receive(path: str, size: int, digest: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    fd, partial = tempfile.mkstemp(dir=os.path.dirname(path))
    checksum = hashlib.sha256()
    try:
        with open(fd, "wb") as file:
            while size:
                data = os.read(0, min(size, 1 << 20))
                if not data:
                    sys.exit("the connection closed during the upload")
                size -= file.write(data)
                checksum.update(data)
        if checksum.hexdigest() != digest:
            sys.exit("the uploaded binary does not match its checksum")
        os.chmod(partial, 0o755)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def main() -> None:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    cache = os.environ.get("REPROBOX_CACHE") or os.path.join(user_cache, "reprobox")
    installed = shutil.which("reprobox") or shutil.which("reprobox", path=os.path.expanduser("~/.local/bin"))
    system, libc = platform.system().lower(), platform.libc_ver()[0]
    send(system=system, machine=platform.machine(), libc=libc, installed=bool(installed))
    offer = json.loads(b"".join(iter(lambda: os.read(0, 1).strip(b"\n"), b"")).decode())
    paths = {each["name"]: os.path.join(cache, "programs", each["digest"][:16], each["name"]) for each in offer}
    missing = [each for each in offer if not os.path.exists(paths[each["name"]])]
    send(lacks=[each["name"] for each in missing])
    for each in missing:
        receive(paths[each["name"]], each["size"], each["digest"])
    if "uv" in paths:
        os.environ.setdefault("REPROBOX_UV", paths["uv"])
    binary = paths.get("reprobox") or str(installed)
    os.execv(binary, [binary, "serve"])


main()
