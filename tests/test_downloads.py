"""Downloads from URLs are recorded, are fetched only from allowed hosts, and fail at once if blocked."""

import gzip
import hashlib
import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import every_byte

# A replay does not proxy 127.0.0.1, which is reserved for servers that the code starts.
HOST = "127.0.0.2"
ROWS = json.dumps([{"who": f"name{i}", "score": i} for i in range(30)]).encode()
FAIL = "raise ValueError(rows[0]['who'] if rows[0]['who'] == 'name0' else 1 / 0)"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        body, zipped = self.server.body, "gzip" in self.headers.get("Accept-Encoding", "")
        body = gzip.compress(body) if zipped else body
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", f"{self.server.elsewhere}/rows?signature=c2VjcmV0")
        self.send_header("Content-Encoding", "gzip" if zipped else "identity")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(box, tmp_path):
    servers = []
    certificate, key = tmp_path / "site.pem", tmp_path / "site.key"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext subjectAltName=IP:{HOST}"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    box.env.update(SSL_CERT_FILE=str(certificate), REQUESTS_CA_BUNDLE=str(certificate))
    box.env["REPROBOX_CACHE"] = str(tmp_path / "cache")

    def start(scheme="http"):
        server = ThreadingHTTPServer((HOST, 0), Handler)
        if scheme == "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.host = f"{HOST}:{server.server_port}"
        server.url, server.body, server.requests, server.elsewhere = f"{scheme}://{server.host}", ROWS, [], ""
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def with_urllib(url):
    return f"import json, urllib.request\nrows = json.loads(urllib.request.urlopen({url!r}).read())"


@pytest.mark.parametrize(("scheme", "library"), [("http", "urllib"), ("https", "urllib"), ("https", "requests")])
def test_a_download_is_fetched_only_from_an_allowed_host(box, serve, environment, scheme, library):
    server, python = serve(scheme), environment("requests")
    url = server.url + "/rows"
    fetch = with_urllib(url) if library == "urllib" else f"import requests\nrows = requests.get({url!r}).json()"
    captured = box.capture(fetch, FAIL, python=python, flags=["--no-check"])
    assert captured["downloads"] == [{"url": url, "size": len(ROWS), "sha256": hashlib.sha256(ROWS).hexdigest()}]
    server.requests.clear()
    result = box.replay_here("different", python=python)
    assert (result["stand_ins"], server.requests) == (["rows"], [])
    assert f"--allow-download {server.host}" in result["notes"][-1]
    for _ in range(2):
        result = box.replay_here("reproduced", "--allow-download", server.host, python=python)
        assert "network" in result["isolation"]["isolated"]
    assert server.requests == [("GET", "/rows")]


CLIENTS = {
    "httpx": "import httpx\nrows = httpx.get(URL, follow_redirects=True).json()",
    "httpx, awaited": "import httpx\nrows = (await httpx.AsyncClient(follow_redirects=True).get(URL)).json()",
    "aiohttp": "import fsspec, json\nrows = json.loads(fsspec.filesystem('https').cat_file(URL))",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_downloads_with_httpx_and_aiohttp_are_recorded_and_replay(box, serve, environment, client):
    first, second, python = serve("https"), serve("https"), environment("httpx", "fsspec", "aiohttp")
    first.elsewhere = second.url
    fetch = CLIENTS[client].replace("URL", repr(first.url + "/moved"))
    captured = box.capture(fetch, FAIL, python=python, flags=["--no-check"])
    assert captured["downloads"] == [{"url": first.url + "/moved", "via": [second.host]}]
    flags = ["--allow-download", first.host, "--allow-download", second.host]
    without = box.run("replay", "bug.tgz", "--here", "--python", python, status=125).stdout
    assert all(f"--allow-download {server.host}" in without for server in (first, second))
    box.replay_here("reproduced", *flags, python=python)
    box.as_on_ubuntu()
    box.replay_here("reproduced", *flags, python=python)


def test_credentials_in_a_redirect_are_not_recorded_and_mocks_work(box, serve, environment):
    first, second, python = serve(), serve(), environment("httpx", "fsspec", "aiohttp")
    first.elsewhere = second.url.replace("//", "//me:c2VjcmV0@")
    mocks = (
        "import aiohttp, unittest.mock as mock\nawait mock.MagicMock(spec=aiohttp.ClientResponse).read()\n"
        "httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200))).get('http://mock.invalid')"
    )
    fetch = CLIENTS["httpx"].replace("URL", repr(first.url + "/moved"))
    captured = box.capture(fetch, mocks, FAIL, python=python, flags=["--no-check"])
    assert (captured["failure"]["type"], captured.get("downloads")) == ("ValueError", None)
    assert b"c2VjcmV0" not in every_byte(box.folder / "bug.tgz")


def test_a_download_that_has_changed_is_not_given_to_the_code(box, serve):
    server = serve()
    box.capture(with_urllib(server.url + "/rows"), FAIL, flags=["--no-check"])
    server.body = ROWS.replace(b"29", b"30")
    result = box.replay_here("inconclusive", "--allow-download", server.host)
    assert "has changed since the reporter downloaded it" in result["reason"]
    assert result["stand_ins"] == ["rows"]


def test_a_redirect_needs_its_own_host_allowed(box, serve):
    first, second = serve(), serve()
    first.elsewhere = second.url
    (download,) = box.capture(with_urllib(first.url + "/moved"), FAIL, flags=["--no-check"])["downloads"]
    assert (download["url"], download["via"], download["size"]) == (first.url + "/moved", [second.host], len(ROWS))
    assert b"c2VjcmV0" not in every_byte(box.folder / "bug.tgz")
    second.requests.clear()
    assert (
        f"--allow-download {second.host}" in box.replay_here("inconclusive", "--allow-download", first.host)["hints"][0]
    )
    assert second.requests == []
    box.replay_here("reproduced", "--allow-download", first.host, "--allow-download", second.host)


def test_an_allowed_host_is_only_read_from(box, serve):
    server = serve()
    box.capture(f"import urllib.request\nurllib.request.urlopen({server.url!r}, b'x') and 1 / 0", flags=["--no-check"])
    server.requests.clear()
    assert "allows only GET and HEAD" in box.replay_here("inconclusive", "--allow-download", server.host)["reason"]
    assert server.requests == []


def test_a_url_built_from_data_is_not_recorded(box, serve):
    server = serve()
    fetch = f"import urllib.request\nurllib.request.urlopen({server.url!r} + '/' + 'ssendoog'[::-1]).read()"
    assert "downloads" not in box.capture(fetch, "1 / 0", flags=["--no-check"])


def test_a_variable_left_unset_by_a_blocked_download_is_inconclusive(box, serve):
    server = serve()
    box.capture(f"import urllib.request\nreply = urllib.request.urlopen('{server.url}/rows')", "reply.status / 0")
    result = box.replay_here("inconclusive")
    assert "Cell 1 needs a download that was not allowed" in result["reason"]
    assert f"if you trust the host, pass --allow-download {server.host}" in result["hints"]


@pytest.mark.parametrize("in_child", [False, True])
def test_retries_do_not_wait_for_a_blocked_network(box, in_child):
    # Only the replay reaches the lookup. If it slept between attempts, it would hit the time limit.
    retries = (
        "import os, socket, time\nfor attempt in range(5 * ('RETRY' in os.environ)):\n"
        "    try: socket.getaddrinfo('models.invalid', 443)\n    except OSError: time.sleep(3600)\n"
    )
    run = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {retries!r}])" if in_child else retries
    box.capture(run, "1 / 0", python=sys.executable, flags=["--no-check"])
    box.replay_here("reproduced", "--env", "RETRY=1", "--timeout", "60")
