"""Runs on the far side: takes the programs that it lacks, then becomes `reprobox serve`.

It reads its input unbuffered, since what follows is the server's.
"""

import hashlib
import json
import os
import platform
import shutil
import sys
import tempfile


def say(**message: object) -> None:
    os.write(1, b"\nreprobox:" + json.dumps(message).encode() + b"\n")


def receive(path: str, size: int, digest: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    fd, partial = tempfile.mkstemp(dir=os.path.dirname(path))
    seen = hashlib.sha256()
    try:
        with open(fd, "wb") as file:
            while size:
                data = os.read(0, min(size, 1 << 20))
                if not data:
                    sys.exit("the connection ended")
                size -= file.write(data)
                seen.update(data)
        if seen.hexdigest() != digest:
            sys.exit("the program arrived changed")
        os.chmod(partial, 0o755)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def main() -> None:
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    cache = os.environ.get("REPROBOX_CACHE") or os.path.join(usual, "reprobox")
    own = shutil.which("reprobox") or shutil.which("reprobox", path=os.path.expanduser("~/.local/bin"))
    say(system=platform.system().lower(), machine=platform.machine(), libc=platform.libc_ver()[0], installed=bool(own))
    offer = json.loads(b"".join(iter(lambda: os.read(0, 1).strip(b"\n"), b"")).decode())
    paths = {each["name"]: os.path.join(cache, "programs", each["digest"][:16], each["name"]) for each in offer}
    lacking = [each for each in offer if not os.path.exists(paths[each["name"]])]
    say(lacks=[each["name"] for each in lacking])
    for each in lacking:
        receive(paths[each["name"]], each["size"], each["digest"])
    if "uv" in paths:
        os.environ.setdefault("REPROBOX_UV", paths["uv"])
    program = paths.get("reprobox") or str(own)
    os.execv(program, [program, "serve"])


main()
