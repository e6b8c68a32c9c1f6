"""A package index on loopback, with wheels that the tests generate."""

import base64
import hashlib
import io
import itertools
import json
import os
import re
import threading
import time
import urllib.parse
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NUMBERS = itertools.count()


def wheel(name, version, files, requires=(), tag="py3-none-any", scripts=""):
    """Return a wheel's file name and content."""
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        **files,
        f"{stem}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{stem}.dist-info/entry_points.txt": f"[console_scripts]\n{scripts}\n",
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join(f"{path},,\n" for path in [*files, record])
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{stem}-{tag}.whl", data.getvalue()


def project(name, version, files, requires=(), building=""):
    """Return the files of a project that is its own build backend. `building` runs in the build."""
    filename, data = wheel(name, version, files, requires)
    backend = (
        f"def build_wheel(folder, *settings, **more):\n    exec({building!r})\n"
        f"    open(folder + '/{filename}', 'wb').write({data!r})\n    return {filename!r}\n"
    )
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    return {"backend.py": backend, "pyproject.toml": settings}


def sdist(name, version, files, **options):
    """Return a source archive's file name and content."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in project(name, version, files, **options).items():
            archive.writestr(f"{name}-{version}/{path}", text)
    return f"{name}-{version}.zip", data.getvalue()


def span(header, size):
    """Return the first and last byte that a Range header asks for, or None."""
    match = re.fullmatch(r"bytes=(\d*)-(\d*)", header or "")
    if not match:
        return None
    first, last = match.groups()
    if not first:
        return max(0, size - int(last)), size - 1
    return int(first), min(int(last or size), size - 1)


class Index:
    def __init__(self, tls=None):
        self.pages, self.files, self._tls = {}, {}, tls
        self.heard = lambda headers: None
        # Caches identify a release by its URL, and a later index may reuse the port for different code with that name.
        self.prefix = f"/{os.getpid()}/{next(NUMBERS)}"
        self.reset()

    def reset(self):
        self.html_only = False
        self.ranges = True
        # As "user:password". If it is set, a request without these credentials gets 401.
        self.login = None
        # Called with each request's path. It returns None, a status to send instead of the response, "slow" or "gone".
        self.fault = lambda path: None

    def add(
        self, name, version, code="", files=None, date="2020-01-01", yanked=False, python=None, source=False, **options
    ):
        """Publish a release. With `folder`, it is on a separate index at that path, which serves only HTML."""
        page = "/".join(filter(None, [options.pop("folder", None), name]))
        files = files or {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n{code}\n"}
        filename, data = (sdist if source else wheel)(name, version, files, **options)
        self.files[filename] = data
        self.pages.setdefault(page, []).append(
            {
                "filename": filename,
                "url": f"{self.prefix}/files/{urllib.parse.quote(filename)}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "upload-time": f"{date}T12:00:00Z",
                "yanked": yanked,
                "requires-python": python,
                "size": len(data),
            }
        )

    def answer(self, path):
        _, kind, name = path.rstrip("/").rsplit("/", 2)
        if kind == "files":
            return "application/octet-stream", self.files.get(urllib.parse.unquote(name))
        if path.startswith("/whl/"):
            name = path.strip("/")
        if name not in self.pages:
            return "text/plain", None
        if self.html_only or "/" in name:
            links = (
                f'<a href="{f["url"]}" {"data-yanked" * f["yanked"]}>{f["filename"]}</a>' for f in self.pages[name]
            )
            return "text/html", "\n".join(links).encode()
        page = {"meta": {"api-version": "1.0"}, "name": name, "files": self.pages[name]}
        return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()

    def __enter__(self):
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.path = self.path.split(index.prefix, 1)[-1]  # a request to a proxy starts with a host
                index.heard(self.headers)
                kind, body = index.answer(self.path)
                status = index.fault(self.path) or (200 if body else 404)
                sent = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
                if index.login and sent != index.login:
                    status = 401
                if isinstance(status, str):
                    time.sleep(2 * (status == "slow"))
                    return
                body = body if status == 200 else b""
                size, ranges = len(body), index.ranges and status == 200 and self.path.startswith("/files/")
                part = span(self.headers["Range"], size) if ranges else None
                self.send_response(206 if part else status)
                if ranges:
                    self.send_header("Accept-Ranges", "bytes")
                if part:
                    first, last = part
                    body = body[first : last + 1]
                    self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Cache-Control", "no-store" if "/simple/" in self.path else "max-age=3600")
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.url = f"http{'s' * bool(self._tls)}://127.0.0.1:{self._server.server_port}{self.prefix}/simple"
        self.env = {"UV_DEFAULT_INDEX": self.url, "UV_HTTP_RETRIES": "0"}
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


WORKS = "def fit():\n    return 1"
FAILS = "def fit():\n    raise ValueError(f'cannot fit {object()}')"
REWORDED = "def check():\n    raise ValueError('no fit')\ndef fit():\n    check()"
OTHERWISE = "def fit():\n    raise KeyError('unrelated')"


def publish_toys(index):
    # toy breaks in 2.10.0, and is fixed in 3.1.0. 2.10 sorts before 2.9 as text.
    for version, code in {
        "2.8.0": WORKS,
        "2.8.1": WORKS,
        "2.9.0": OTHERWISE,
        "2.9.1": WORKS,
        "2.9.1.post1": WORKS,
        "2.10.0rc1": FAILS,
        "2.10.0": REWORDED,
        "2.10.1": FAILS,
        "3.0.0": FAILS,
        "3.0.1": FAILS,
        "3.1.0": WORKS,
    }.items():
        index.add("toy", version, code, yanked=version == "2.10.0", scripts="toy-fit = toy:fit")

    # Two releases at gap's boundary cannot be tested, and the next has a different error.
    index.add("gap", "1.0", WORKS)
    index.add("gap", "1.1", WORKS, tag="cp27-none-win32")
    index.add("gap", "1.2", "import no_such_module")
    index.add("gap", "1.3", OTHERWISE)
    index.add("gap", "1.4", FAILS)

    # Each release of frame pins layers, as TensorFlow pins Keras. It does not pin base.
    for version, code in {"1.0": WORKS, "1.1": WORKS, "1.2": FAILS}.items():
        index.add("layers", version, code)
        requires = [f"layers=={version}", "base"]
        index.add(
            "frame-cpu", version, files={"frame/__init__.py": "from layers import fit\nimport base"}, requires=requires
        )
    index.add("base", "1.0", "old_name = 1", date="2019-01-01")
    index.add("base", "2.0", date="2024-01-01")
    index.add("base", "3.0", date="2025-01-01")

    # Old releases of table do not cap base, and cannot be imported with later releases of base.
    index.add("table", "1.0", f"from base import old_name\n{WORKS}", requires=["base"])
    index.add("table", "2.0", FAILS, requires=["base"], date="2024-02-01")
    index.add("capped", "1.0", requires=["base<2"])

    # Old releases of kit refuse a newer kitlib without declaring it, as jax does jaxlib. Nor does tool declare engine.
    for version, date in {
        "1.0": "2020-01-01",
        "2.0.1": "2021-01-01",
        "2.0.2": "2021-01-01",
        "2.0.3": "2022-01-01",
    }.items():
        match = f"import kitlib\nassert kitlib.__version__ == {version!r}, 'kitlib is too new'\n"
        index.add("kit", version, match + (FAILS if version == "2.0.3" else WORKS), date=date)
        index.add("kitlib", version, date=date)
    index.add("engine", "7.0", "old_name = 1", date="2019-01-01")
    index.add("engine", "8.0", date="2024-01-01")
    index.add("tool", "1.0", f"from engine import old_name\n{WORKS}")
    index.add("tool", "2.0", f"import engine\n{FAILS}", requires=["engine"], date="2024-02-01")

    # Nothing fixes the old release of stuck.
    index.add("stuck", "1.0", "import no_such_module")
    for version in ("2.0", "3.0"):
        index.add("stuck", version, FAILS)

    # lazy imports an optional package only on a code path that the captured run did not take.
    index.add("lazy", "1.0", "def fit():\n    import optional")
    index.add("lazy", "2.0", FAILS)
    index.add("optional", "1.0")
    index.add("unused", "1.0")

    # model fails on a value that solver returns, so solver is in no traceback. wrapper 1.0 requires an old solver.
    for minor in range(12):
        index.add("solver", f"1.{minor}", f"def solve():\n    return {int(minor < 5)}")
    for version in ("1.0", "1.1"):
        index.add("model", version, "import solver\ndef fit():\n    1 / solver.solve()", requires=["solver"])
    for version, cap in (("1.0", "<1.3"), ("2.0", "")):
        index.add("wrapper", version, "from model import fit", requires=["model", f"solver{cap}"])

    # Only Python 3.10 has a wheel for every release of aged.
    index.add("aged", "1.0", WORKS, tag="py310-none-any", python="<3.11")
    index.add("aged", "2.0", FAILS)
    index.add("aged", "3.0", FAILS)
    index.add("aged", "4.0", WORKS)

    for name, tag in (("tensorflow-macos", "py3-none-macosx_12_0_arm64"), ("tensorflow", "py3-none-any")):
        for version, code in (("1.0", WORKS), ("2.0", FAILS)):
            index.add(name, version, files={"flow/__init__.py": code}, tag=tag)
