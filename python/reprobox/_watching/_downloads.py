"""Journal what a process downloads, and what a library finds in its cache instead."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import time
import zlib
from types import FrameType
from typing import Any, Callable, Iterator

from . import _failure

_GET = re.compile(rb"GET (\S+) HTTP/1\.\d\r\n")
_HOST = re.compile(rb"(?im)^host: *(\S+)\r$")
_CREDENTIALS = re.compile(rb"(?im)^(authorization|[\w-]*(key|token)):")
_MAX_DOWNLOADS = 200
_MAX_FRAMES = 40


class Downloads:
    """One process's downloads. The methods run inside the user's calls, so callers must catch their exceptions."""

    def __init__(self, write: Callable[..., None]) -> None:
        self._write = write
        self._seen: set[str] = set()
        self._library_hosts: set[str] = set()
        # Holds the download that this thread's last response redirected.
        self._thread = threading.local()
        # For httpx and aiohttp, maps each redirect's target URL to its download.
        self._redirects: dict[str, dict[str, Any]] = {}

    def on_send(self, connection: Any, data: Any) -> None:
        """Record an outgoing request, and make its connection hash the response."""
        if type(vars(connection).get("response_class")) is _Body:  # its request never got an answer
            del connection.response_class
        request = _GET.match(data) if type(data) is bytes else None
        if request is None:
            return
        redirected, self._thread.redirected = getattr(self._thread, "redirected", None), None
        named = _HOST.search(data)
        if named is None or _in_hub() or _CREDENTIALS.search(data) or len(self._seen) >= _MAX_DOWNLOADS:
            return
        host, url = named[1].decode(), request[1].decode()
        if url.startswith("/"):  # a request to a proxy has the full URL
            url = ("https://" if connection.default_port == 443 else "http://") + host + url
        first = redirected[0] if redirected is not None and url.endswith(redirected[1]) else None
        self._follow(connection, self._download(url, host, first))

    def on_response(self, method: str, url: str, headers: Any, status: int, location: str) -> None:
        """Record a response from a client other than `http.client`. Its content is not available."""
        from urllib.parse import urljoin, urlsplit

        host = urlsplit(url).netloc
        has_credentials = "@" in host or any(_CREDENTIALS.match(f"{name}:".encode()) for name in headers)
        if method != "GET" or has_credentials or _in_hub() or len(self._seen) + len(self._redirects) >= _MAX_DOWNLOADS:
            return
        download = self._download(url, host, self._redirects.get(url))
        if 300 <= status < 400:
            self._redirects[urljoin(url, location)] = download
        elif status in (200, 206) and download["url"] not in self._seen:
            self._journal(download)

    def on_mkdir(self, folder: str) -> None:
        """Detect cached downloads. Keras, torch.hub and scikit-learn create their cache folder before each lookup."""
        for frame in _callers(6):
            module, function = str(frame.f_globals.get("__name__")), frame.f_code.co_name
            if "keras" in module and function == "get_file":
                self._cached(frame.f_locals["origin"], folder, frame.f_locals["fname"])
            elif module == "torch.hub" and function == "load_state_dict_from_url":
                self._cached(frame.f_locals["url"], folder, frame.f_locals["file_name"])
            elif module.startswith("sklearn.datasets") and function.startswith("fetch_"):
                for value in list(frame.f_globals.values()):
                    if type(value).__name__ == "RemoteFileMetadata":
                        self._journal({"url": value.url, "sha256": value.checksum, "by_library": True})

    def _download(self, url: str, host: str, first: dict[str, Any] | None) -> dict[str, Any]:
        """Describe a new download, or add a host to the `first` one, which was redirected here."""
        if first is not None:
            return dict(first, via=[*first["via"], host])
        return {"url": url, "via": [], "by_library": self._is_library_host(host)}

    def _cached(self, url: Any, folder: str, name: Any) -> None:
        if type(url) is str and url.startswith(("http://", "https://")):
            file = os.path.join(folder, name if type(name) is str else os.path.basename(url.partition("?")[0]))
            self._journal({"url": url, "file": file, "by_library": self._is_library_host(url.split("/")[2])})

    def _journal(self, download: dict[str, Any]) -> None:
        if download["url"] in self._seen or len(self._seen) < _MAX_DOWNLOADS:
            self._seen.add(download["url"])
            self._write("download", time=time.time(), **download)

    def _is_library_host(self, host: str) -> bool:
        """Return whether a host name appears in the source of a library that is on the call stack."""
        files = {frame.f_code.co_filename for frame in _callers()} if host not in self._library_hosts else ()
        for name in filter(_failure.is_library, files):
            with contextlib.suppress(OSError), open(name, "rb") as file:
                if f"://{host}/".encode() in file.read():
                    self._library_hosts.add(host)
        return host in self._library_hosts

    def _follow(self, connection: Any, download: dict[str, Any]) -> None:
        """Hash the body of a connection's next response, and of no later one, as it is read."""
        if "response_class" not in vars(connection):  # otherwise a library has already set it
            connection.response_class = _Body(connection, download, self._journal, self._thread)


class _Body:
    """Replaces `response_class` for one response, and hashes its bytes as the code reads them."""

    def __init__(self, connection: Any, download: dict[str, Any], journal: Callable[..., None], thread: Any) -> None:
        import hashlib
        import weakref

        self._download, self._journal, self._thread = download, journal, thread
        self._connection, self._plain = weakref.proxy(connection), connection.response_class
        self._digest, self._size = hashlib.sha256(), 0
        self._decode: Callable[[bytes], bytes] | None = None
        self._reading = False

    def __call__(self, *args: Any, **options: Any) -> Any:
        del self._connection.response_class
        taps = {name: self._tap(name) for name in ("begin", "read", "read1", "readline", "readinto")}
        tapped = type(self._plain.__name__, (self._plain,), dict(taps, __module__=self._plain.__module__))
        return tapped(*args, **options)

    def _tap(self, name: str) -> Callable[..., Any]:
        def tapped(response: Any, *args: Any, **options: Any) -> Any:
            nested, self._reading = self._reading, True
            try:
                result = getattr(self._plain, name)(response, *args, **options)
            finally:
                self._reading = nested
            with contextlib.suppress(Exception):
                if name == "begin":
                    self._began(response)
                elif not nested:  # one way of reading may call another
                    self._read(response, memoryview(args[0]).cast("B")[:result] if name == "readinto" else result)
            return result

        return tapped

    def _began(self, response: Any) -> None:
        if 300 <= response.status < 400:
            self._thread.redirected = (self._download, response.getheader("Location", ""))
        elif response.status == 200:
            self._journal(self._download)
            decoders: dict[str, Any] = {"identity": bytes, "gzip": zlib.decompressobj(wbits=31).decompress}
            self._decode = decoders.get(response.getheader("Content-Encoding", "identity"))

    def _read(self, response: Any, data: Any) -> None:
        decode, self._decode = self._decode, None  # after an error there is no digest
        if decode is None:
            return
        data = decode(data)
        self._digest.update(data)
        self._size += len(data)
        if response.length == 0 or (response.length is None and response.isclosed()):
            self._journal(dict(self._download, size=self._size, sha256=self._digest.hexdigest()))
        else:
            self._decode = decode


def _in_hub() -> bool:
    return any(str(frame.f_globals.get("__name__")).startswith("huggingface_hub") for frame in _callers())


def _callers(most: int = _MAX_FRAMES) -> Iterator[FrameType]:
    """Yield the frames above the audit hook."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and most > 0:
        if not str(frame.f_globals.get("__name__")).startswith("reprobox."):
            yield frame
            most -= 1
        frame = frame.f_back
