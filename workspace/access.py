"""Who is asking. Every request passes here before it reaches any data."""

import hashlib
import hmac
import ipaddress
import secrets
import time
from datetime import timedelta
from urllib.parse import urlsplit

from filelock import FileLock
from flask import Flask, abort, g, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from itsdangerous import BadSignature, URLSafeSerializer
from werkzeug.sansio.utils import host_is_trusted

from workspace.settings import Settings
from workspace.store import Store, insert, new_id

MOST_ATTEMPTS, _MOST_ATTEMPTS_IN_ALL, _LOCKED_MINUTES = 5, 100, 15
_LOCAL_OWNER = "local"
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
        self._store, self._settings, path = store, settings, store.folder / "secret.key"
        with FileLock(store.folder / "secret.lock"):
            if not path.exists():
                with store.writing(path) as file:
                    file.write(secrets.token_bytes(32))
        self._key = path.read_bytes()
        self._signer = URLSafeSerializer(self._key, salt="recovery")
        server.session_interface = _Cookies()
        server.config.update(
            SECRET_KEY=self._key,
            SESSION_COOKIE_NAME="symptrace",
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_COOKIE_PATH=settings.prefix or "/",
            SESSION_REFRESH_EACH_REQUEST=False,  # a late answer would put back a cookie that was since replaced
            PERMANENT_SESSION_LIFETIME=timedelta(days=400),
        )
        server.before_request_funcs.setdefault(None, []).insert(0, self._admit)
        server.add_url_rule("/login", "login", self._log_in, methods=["POST"])
        server.add_url_rule("/recover/<token>", "recover", self._recover, methods=["GET", "POST"])

    @property
    def uses_cookies(self) -> bool:
        return not (self._settings.single_user or self._settings.user_header)

    def _admit(self) -> ResponseReturnValue | None:
        if request.endpoint == "health":
            return None
        self._check_host_and_site()
        is_page = request.method == "GET" and "text/html" in request.accept_mimetypes.values()
        if self._settings.user_header:
            name = request.headers.get(self._settings.user_header, "").strip()
            if not (name and self._settings.is_proxy(request.remote_addr)):
                abort(403, "Sign in through your organisation's address for this server.")
            g.owner = f"user-{hashlib.sha256(name.encode()).hexdigest()}"
        if self._settings.password and request.endpoint != "login" and session.get("key") != self._password_proof():
            return (
                self._login_page(request.script_root + request.full_path.removesuffix("?"))
                if is_page
                else abort(401, "Reload the page to log in.")
            )
        if self.uses_cookies:
            if "owner" not in session or is_page:  # each visit renews the cookie
                session["owner"], session.permanent = session.get("owner", new_id()), True
            g.owner = session["owner"]
        g.setdefault("owner", _LOCAL_OWNER)
        return None

    def _check_host_and_site(self) -> None:
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
        own = site in ("same-origin", "none") if site else origin is None or urlsplit(origin).netloc == request.host
        if request.method not in ("GET", "HEAD") and not own:
            abort(403, "Requests from other sites are refused.")
        if self._settings.single_user:
            forwarded = any(header in request.headers for header in _PROXY_HEADERS)
            if forwarded or not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
                abort(403, "This Symptrace serves its own computer only. To share one, run it under gunicorn.")
        elif self._settings.hosts and not host_is_trusted(request.host, list(self._settings.hosts)):
            abort(403, "This server does not answer to that name.")

    def _password_proof(self, password: str | None = None) -> str:
        """Changing the password logs everyone out."""
        assert self._settings.password
        text = self._settings.password.get_secret_value() if password is None else password
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()

    def _login_page(self, onward: str, problem: str = "", status: int = 401) -> ResponseReturnValue:
        return render_template(
            "gate.html", kind="login", action=url_for("login"), onward=onward, problem=problem
        ), status

    def _visitor_address(self) -> str:
        """The last that no trusted proxy has: anything before it, the visitor could have written."""
        chain = [*request.headers.get("X-Forwarded-For", "").replace(",", " ").split(), request.remote_addr or ""]
        return next((address for address in reversed(chain) if not self._settings.is_proxy(address)), chain[0])

    def _log_in(self) -> ResponseReturnValue:
        onward, address = request.form.get("onward", ""), self._visitor_address()
        if not self._settings.password:
            abort(404)
        if not onward.startswith("/") or onward[1:2] in ("/", "\\") or not onward.isprintable():
            onward = f"{request.script_root}/"
        is_right = hmac.compare_digest(self._password_proof(request.form.get("password", "")), self._password_proof())
        with self._store.transaction() as database:
            database.execute("DELETE FROM failed_logins WHERE created < ?", [time.time() - 60 * _LOCKED_MINUTES])
            failed, own = database.execute(
                "SELECT count(*), total(address = ?) FROM failed_logins", [address]
            ).fetchone()
            if own >= MOST_ATTEMPTS or failed >= _MOST_ATTEMPTS_IN_ALL:
                return self._login_page(
                    onward, f"Too many wrong passwords. Try again in {_LOCKED_MINUTES} minutes.", 429
                )
            if not is_right:
                insert(database, "failed_logins", address=address)
                return self._login_page(onward, "That is not the password.")
        session["key"], session.permanent = self._password_proof(), True
        return redirect(onward, 303)

    def recovery_path(self) -> str:
        return url_for("recover", token=self._signer.dumps(g.owner))

    def become(self, owner: str) -> None:
        session["owner"] = g.owner = owner

    def _recover(self, token: str) -> ResponseReturnValue:
        """Only after a click: a link alone must not move anyone into a stranger's workspace."""
        try:
            owner = self._signer.loads(token) if self.uses_cookies else abort(404)
        except BadSignature:
            abort(404)
        if request.method == "POST":
            self.become(owner)
            return redirect(f"{request.script_root}/library", 303)
        return render_template("gate.html", kind="recover", action=request.script_root + request.path)
