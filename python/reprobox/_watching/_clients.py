"""Hear of the responses that httpx and aiohttp get. They open their own sockets, so no audit event names an address."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

from .._synthetic._random import after_import
from ._streams import tap

#: Told of a request's method, address and headers, and of the response's status and Location.
Listener = Callable[[str, str, Any, int, str], None]


def listen(answered: Listener) -> None:
    """Each tapped method returns at once and raises nothing, so no traceback gains a frame."""

    def of_httpx(_cookies: Any, response: Any) -> None:
        if "network_stream" in response.extensions:  # a mock, or an app in this process, has none
            request, location = response.request, response.headers.get("Location", "")
            answered(request.method, str(request.url), request.headers, response.status_code, location)

    def of_aiohttp(response: Any) -> None:
        # Its properties keep their first values, so reading one too early would break the response.
        own = vars(response)
        if own.get("_headers") is not None:
            request, location = own["_request_info"], own["_headers"].get("Location", "")
            answered(request.method, str(request.url), request.headers, own["status"], location)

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
