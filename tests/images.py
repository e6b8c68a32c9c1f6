"""Container images that the tests generate, and pushed to a registry."""

import functools
import gzip
import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

SYSTEM_PYTHON = "/usr/bin/python3"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def layer(files):
    """Return a compressed layer. A value is text, bytes, a Path to copy, ("link", target), or None for a folder."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.mode = 0o755
            if content is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
                archive.addfile(entry)
                continue
            if isinstance(content, tuple):
                entry.type, entry.linkname = tarfile.SYMTYPE, content[1]
                archive.addfile(entry)
                continue
            raw = content.read_bytes() if isinstance(content, Path) else content
            raw = raw.encode() if isinstance(raw, str) else raw
            entry.size = len(raw)
            archive.addfile(entry, io.BytesIO(raw))
    return gzip.compress(data.getvalue(), 1, mtime=0)


def ask(python, expression):
    code = f"import json, site, sys, sysconfig; print(json.dumps({expression}))"
    return json.loads(subprocess.run([python, "-c", code], check=True, capture_output=True).stdout)


@functools.lru_cache(None)
def python_layer(python=SYSTEM_PYTHON, programs=()):
    """Return a layer with one of this machine's Pythons, a shell, any other programs, and the libraries they need."""
    program, library = Path(python).resolve(), Path(ask(python, "sysconfig.get_path('stdlib')"))
    unwanted = re.compile(r"/(test|idlelib|__pycache__|config-[^/]*|(site|dist)-packages)/")
    files = {str(file): file for file in library.rglob("*") if file.is_file() and not unwanted.search(str(file))}
    native = [str(program), "/bin/sh", *programs]
    native += [name for name in files if name.endswith(".so")]
    needed = subprocess.run(["ldd", *native], check=False, capture_output=True, text=True).stdout
    files.update({name: Path(name) for name in [*native, *re.findall(r"(/\S+) \(0x", needed)]})
    files["/usr/local/bin/python3"] = ("link", str(program))
    return layer({**files, "/tmp": None})


def unpacked(wheel, folder):
    """Return a wheel's files, as a layer would have them once it is installed."""
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        return {f"{folder}/{name}": archive.read(name) for name in archive.namelist()}


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def _send(url, method, data=b"", kind="application/octet-stream"):
    with urllib.request.urlopen(urllib.request.Request(url, data, {"Content-Type": kind}, method=method)) as answer:
        return answer.headers


def describe(layers, env=(), architecture=None):
    """Return an image's manifest, and its blobs by their digests."""
    config = {
        "architecture": architecture or {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Env": list(env)},
        "rootfs": {"type": "layers", "diff_ids": [digest_of(gzip.decompress(each)) for each in layers]},
    }
    blobs = [json.dumps(config).encode(), *layers]
    kinds = ["application/vnd.oci.image.config.v1+json", *["application/vnd.oci.image.layer.v1.tar+gzip"] * len(layers)]
    listed = [{"mediaType": kinds[i], "digest": digest_of(blob), "size": len(blob)} for i, blob in enumerate(blobs)]
    manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": listed[0], "layers": listed[1:]}
    return json.dumps(manifest).encode(), {digest_of(blob): blob for blob in blobs}


def push(registry, name, layers, **config):
    """Push an image as REPOSITORY:TAG, and return its reference."""
    repository, tag = name.split(":")
    base = f"http://{registry}/v2/{repository}"
    manifest, blobs = describe(layers, **config)
    for digest, blob in blobs.items():
        place = urllib.parse.urljoin(base, _send(f"{base}/blobs/uploads/", "POST")["Location"])
        _send(f"{place}&digest={digest}", "PUT", blob)
    _send(f"{base}/manifests/{tag}", "PUT", manifest, MANIFEST)
    return f"{registry}/{name}"
