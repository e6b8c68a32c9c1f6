"""Observe the responses of httpx and aiohttp. They open their own sockets, so no audit event has the URL."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

from .._synthetic._random import after_import
from ._streams import tap

#: Called with a request's method, URL and headers, and the response's status and Location.
Listener = Callable[[str, str, Any, int, str], None]


def listen(on_response: Listener) -> None:
    """Install the hooks. Each wrapped method returns at once and never raises, so no traceback gains a frame."""

    def of_httpx(_cookies: Any, response: Any) -> None:
        if "network_stream" in response.extensions:  # a mock, or an app in this process, has none
            request, location = response.request, response.headers.get("Location", "")
            on_response(request.method, str(request.url), request.headers, response.status_code, location)

    def of_aiohttp(response: Any) -> None:
        # The response's properties are cached, so reading one too early would break it.
        own = vars(response)
        if own.get("_headers") is not None:
            request, location = own["_request_info"], own["_headers"].get("Location", "")
            on_response(request.method, str(request.url), request.headers, own["status"], location)

    def tap_httpx(httpx: Any, _new: bool) -> None:
        with contextlib.suppress(AttributeError):
            tap(httpx.Cookies, "extract_cookies", of_httpx)

    def tap_aiohttp(aiohttp: Any, _new: bool) -> None:
        # Async methods are not wrapped, since a mock would then no longer see them as async.
        for method in ("release", "_release_connection", "_response_eof"):
            with contextlib.suppress(AttributeError):
                tap(aiohttp.ClientResponse, method, of_aiohttp)

    after_import("httpx", tap_httpx)
    after_import("httpx2", tap_httpx)
    after_import("aiohttp", tap_aiohttp)
