"""What every answer carries, the URL prefix, and errors that tell nothing."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from flask import Flask, Response, request
from werkzeug.exceptions import Conflict, HTTPException, InternalServerError, ServiceUnavailable

from modelcore import InputError
from workspace.failures import log_failure, storage_failure

_MOST_BYTES = 64 * 2**20  # of any request but an upload
# Mantine, AG Grid and Plotly set styles inline; no script runs inline but those of the given hashes.
_POLICY = (
    "default-src 'self'; script-src 'self' {}; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "font-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def harden(server: Flask, prefix: str, script_hashes: Callable[[], Sequence[str]]) -> None:
    policy = cache(lambda: _POLICY.format(" ".join(script_hashes())))

    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS | {"Content-Security-Policy": policy()})
        if not request.path.startswith(("/assets/", "/_dash-component-suites/")):
            response.headers["Cache-Control"] = "no-store"
        return response

    server.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    server.after_request(add_headers)
    server.register_error_handler(Exception, _without_details)
    server.wsgi_app = _under(prefix, server.wsgi_app)  # type: ignore[method-assign]


def _without_details(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, InputError):
        return Conflict(str(error))
    if isinstance(error, OSError) and error.strerror:
        return ServiceUnavailable(storage_failure(error))
    log_failure("A request failed", error)
    return InternalServerError()


def _under(prefix: str, application: Callable[..., Any]) -> Callable[..., Any]:
    """A proxy may pass the prefix on, or strip it."""

    def mounted(environ: dict[str, Any], start_response: Any) -> Any:
        path = environ["PATH_INFO"]
        inner = path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path
        return application(environ | {"SCRIPT_NAME": prefix, "PATH_INFO": inner or "/"}, start_response)

    return mounted
