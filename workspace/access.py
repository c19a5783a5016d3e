"""Who is asking. Every request passes here before it reaches any data."""

import hashlib
import ipaddress
import time
from datetime import date, timedelta
from urllib.parse import urlsplit

from flask import Flask, abort, g, jsonify, redirect, render_template, request, session
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from werkzeug.sansio.utils import host_is_trusted

from workspace.database import insert
from workspace.logins import Logins
from workspace.recovery import Recovery, enter
from workspace.secret_key import LOCAL_OWNER, NAMED_OWNER, secret_key
from workspace.settings import Settings
from workspace.store import Store, new_id

_COOKIE_LIFE = timedelta(days=400)
_GATES = ("login", "logout", "recover")
_PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"


class Access:
    def __init__(self, server: Flask, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        key = secret_key(store)
        self._logins, self.recovery = Logins(store, settings, key), Recovery(store, key)
        server.session_interface = _Cookies()
        server.config.update(
            SECRET_KEY=key,
            SESSION_COOKIE_NAME="symptrace",
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_COOKIE_PATH=settings.prefix or "/",
            SESSION_REFRESH_EACH_REQUEST=False,  # a late answer would put back a cookie that was since replaced
            PERMANENT_SESSION_LIFETIME=_COOKIE_LIFE,
        )
        server.before_request_funcs.setdefault(None, []).insert(0, self._admit)
        server.add_url_rule("/login", "login", self._logins.log_in, methods=["POST"])
        server.add_url_rule("/logout", "logout", self._log_out, methods=["GET", "POST"])
        server.add_url_rule("/recover/<token>", "recover", self._recover, methods=["GET", "POST"])

    @property
    def uses_cookies(self) -> bool:
        return not (self._settings.single_user or self._settings.user_header)

    @property
    def can_log_out(self) -> bool:
        return self.uses_cookies or self._settings.password is not None

    @property
    def was_shut_out(self) -> bool:
        """Whether this browser lost a workspace to a replaced link, and has not yet dismissed the news."""
        return session.get("shut_out", False)

    def dismiss_shut_out(self) -> None:
        session.pop("shut_out", None)

    def _admit(self) -> ResponseReturnValue | None:
        if request.endpoint == "health":
            return None
        self._check_host_and_site()
        g.owner = self._named_owner() if self._settings.user_header else LOCAL_OWNER
        if not self.can_log_out:
            return None
        is_page = request.method == "GET" and "text/html" in request.accept_mimetypes.values()
        # Only these get a new cookie in place of a refused one: any other answer might arrive late.
        is_navigation = is_page or request.endpoint in _GATES
        if self._store.query("SELECT 1 FROM logouts WHERE browser = ?", session.get("browser")):
            if not is_navigation:
                return _turned_away("This browser has logged out.")
            session.clear()
        if is_page:
            _renew_cookie()
        if self._logins.is_needed and request.endpoint != "login":
            here = request.script_root + request.full_path.removesuffix("?")
            if request.endpoint == "logout":
                return redirect(f"{request.script_root}/", 303)
            return self._logins.page(here) if is_navigation else _turned_away("This browser is not logged in.")
        if self.uses_cookies:
            if "owner" not in session:
                enter(new_id())
            elif not self.recovery.admits_browser():
                if not is_navigation:
                    return _turned_away("This workspace's link was replaced, which shut this browser out.")
                enter(new_id(), shut_out=True)
            g.owner = session["owner"]
        return None

    def _named_owner(self) -> str:
        name = request.headers.get(str(self._settings.user_header), "").strip()
        if not (name and self._settings.is_proxy(request.remote_addr)):
            abort(403, "Sign in through your organisation's address for this server.")
        return NAMED_OWNER + hashlib.sha256(name.encode()).hexdigest()

    def _check_host_and_site(self) -> None:
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
        if site:
            is_same_site = site in ("same-origin", "none")
        else:
            is_same_site = origin is None or urlsplit(origin).netloc == request.host
        if request.method not in ("GET", "HEAD") and not is_same_site:
            abort(403, "Requests from other sites are refused.")
        if self._settings.single_user:
            forwarded = any(header in request.headers for header in _PROXY_HEADERS)
            if forwarded or not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
                abort(403, "This Symptrace serves its own computer only. To share one, run it under gunicorn.")
        elif self._settings.hosts and not host_is_trusted(request.host, list(self._settings.hosts)):
            abort(403, "This server does not answer to that name.")

    def _recover(self, token: str) -> ResponseReturnValue:
        return self.recovery.open(token) if self.uses_cookies else abort(404)

    def _log_out(self) -> ResponseReturnValue:
        """The logout is stored, so that a copy of the cookie opens nothing either."""
        if request.method != "POST" or not self.can_log_out:
            return redirect(f"{request.script_root}/", 303)
        with self._store.transaction() as database:
            database.execute("DELETE FROM logouts WHERE created < ?", [time.time() - _COOKIE_LIFE.total_seconds()])
            insert(database, "logouts", browser=session.get("browser", new_id()))
        familiar = session.get("familiar", False)
        session.clear()
        session["familiar"], session.permanent = familiar, True
        return render_template("gate.html", kind="logged-out")


def _renew_cookie() -> None:
    """Once a day at most, since a slow page would put back a cookie that another tab has since replaced."""
    if session.get("renewed") != (today := date.today().toordinal()):
        session.setdefault("browser", new_id())
        session["renewed"], session.permanent = today, True


def _turned_away(reason: str) -> ResponseReturnValue:
    """On this status, a page reloads itself."""
    return jsonify(error=f"{reason} Reload the page."), 401
