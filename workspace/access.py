"""Who is asking. Every request passes here before it reaches any data."""

import ipaddress
import secrets
from datetime import timedelta
from urllib.parse import urlsplit

from filelock import FileLock
from flask import Flask, abort, current_app, request, session

from workspace.store import Store, new_id

SINGLE_USER = "SYMPTRACE_SINGLE_USER"  # a key of the Flask config, set by `symptrace serve` on loopback
_LOCAL_OWNER = "local"
_PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def protect(server: Flask, store: Store) -> None:
    path = store.folder / "secret.key"
    with FileLock(store.folder / "secret.lock"):
        if not path.exists():
            with store.writing(path) as file:
                file.write(secrets.token_bytes(32))
    server.config.update(
        SECRET_KEY=path.read_bytes(),
        SESSION_COOKIE_NAME="symptrace",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(days=400),
    )
    server.before_request_funcs.setdefault(None, []).insert(0, _admit)


def _admit() -> None:
    origin = request.headers.get("Origin")
    own = (
        request.headers.get("Sec-Fetch-Site") == "same-origin"
        or origin is None
        or urlsplit(origin).netloc == request.host
    )
    if request.method not in ("GET", "HEAD") and not own:
        abort(403, "Requests from other sites are refused.")
    if current_app.config.get(SINGLE_USER):
        forwarded = any(header in request.headers for header in _PROXY_HEADERS)
        if forwarded or not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "This Symptrace serves its own computer only. To share one, run it under gunicorn.")
    elif "owner" not in session:
        session["owner"], session.permanent = new_id(), True


def owner() -> str:
    return _LOCAL_OWNER if current_app.config.get(SINGLE_USER) else session["owner"]
