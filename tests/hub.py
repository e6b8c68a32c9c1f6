"""A mock Hugging Face Hub on loopback, with as much of the protocol as huggingface_hub and reprobox use."""

import hashlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

from index import span

TOKEN = "the-replayers-own-token"
_API = re.compile(r"/api/(model|dataset)s/(\w+/[\w-]+)(?:/(revision|tree|paths-info)/([^/]+)/?(.*))?")
_FILE = re.compile(r"/(?:(dataset)s/)?(\w+/[\w-]+)/resolve/([^/]+)/(.+)")


def commit_of(files):
    return hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()


def entry(path, data):
    listed = {"type": "file", "path": path, "size": len(data)}
    listed["oid"] = hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
    if path.endswith(".bin"):
        listed["lfs"] = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
    return listed


class Hub:
    def __init__(self):
        # Each name has its commits, the newest last, and "open", "gated" or "private".
        self.commits, self.access = {}, {}
        self.requests = []
        self.down = False
        # Starting with the next request, every request is rate-limited for this many seconds.
        self.limited_for, self._limited_until = 0, 0

    def publish(self, name, files, access="open"):
        self.commits.setdefault(name, {})[commit_of(files)] = files
        self.access[name] = access
        return commit_of(files)

    def downloads(self):
        return [path.rpartition("/")[2] for method, path in self.requests if method == "GET" and "/resolve/" in path]

    def answer(self, path, form, has_token):
        """Return a status, headers and a body."""
        api, file = _API.fullmatch(path), _FILE.fullmatch(path)
        name, revision = api.group(2, 4) if api else file.group(2, 3) if file else ("", "")
        access = self.access.get(name)
        if access is None or (not has_token and (access == "private" or (access == "gated" and file))):
            return 401, {"X-Error-Code": "GatedRepo" if access == "gated" else "RepoNotFound"}, b""
        commit = list(self.commits[name])[-1] if revision in (None, "main") else revision
        files = self.commits[name].get(commit)
        if files is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        listing = [entry(*each) for each in files.items()]
        if file and file[4] in files:
            listed = entry(file[4], files[file[4]])
            return 200, {"X-Repo-Commit": commit, "ETag": f'"{listed.get("lfs", listed)["oid"]}"'}, files[file[4]]
        if file or api[5]:
            return 404, {"X-Repo-Commit": commit, "X-Error-Code": "EntryNotFound"}, b""
        info = {"id": name, "sha": commit, "private": access == "private", "gated": access == "gated" and "auto"}
        info["siblings"] = [{"rfilename": each} for each in files]
        answers = {"tree": listing, "paths-info": [each for each in listing if each["path"] in form.get("paths", ())]}
        return 200, {}, json.dumps(answers.get(api[3], info)).encode()

    def __enter__(self):
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path = unquote(self.path.partition("?")[0])
                form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
                hub.requests.append((self.command, path))
                has_token = self.headers["Authorization"] == f"Bearer {TOKEN}"
                status, headers, body = (503, {}, b"") if hub.down else hub.answer(path, form, has_token)
                if self.headers["Authorization"] == "Bearer expired":
                    status, headers, body = 401, {}, b""
                if hub.limited_for:
                    hub._limited_until, hub.limited_for = time.monotonic() + hub.limited_for, 0
                if (left := hub._limited_until - time.monotonic()) > 0:
                    status, headers, body = 429, {"RateLimit": f'"api";r=0;t={int(left)}'}, b""
                if status == 200 and (part := span(self.headers["Range"], len(body))):
                    headers["Content-Range"] = f"bytes {part[0]}-{part[1]}/{len(body)}"
                    status, body = 206, body[part[0] : part[1] + 1]
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_HEAD = do_POST = do_GET

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
