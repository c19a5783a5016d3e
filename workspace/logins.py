"""The team's password, and the limits on guessing it."""

import hmac
import time

from flask import abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from workspace.database import insert
from workspace.settings import Settings
from workspace.store import Store, new_id

# Wrong passwords from one browser; from one address, since a guesser can drop cookies; and from everywhere.
MOST_ATTEMPTS, MOST_OF_AN_ADDRESS, MOST_IN_ALL = 5, 25, 100
_LOCKED_MINUTES = 15


class Logins:
    def __init__(self, store: Store, settings: Settings, key: bytes) -> None:
        self._store, self._settings, self._key = store, settings, key

    @property
    def is_needed(self) -> bool:
        """Whether this browser has yet to give the password. Changing the password logs everyone out."""
        password = self._settings.password
        return password is not None and session.get("key") != self._proof(password.get_secret_value())

    def _proof(self, password: str) -> str:
        return hmac.new(self._key, password.encode(), "sha256").hexdigest()

    def page(self, onward: str, problem: str = "", status: int = 401) -> ResponseReturnValue:
        form = render_template("gate.html", kind="login", action=url_for("login"), onward=onward, problem=problem)
        return form, status

    def log_in(self) -> ResponseReturnValue:
        if not self._settings.password:
            abort(404)
        onward = request.form.get("onward", "")
        if not onward.startswith("/") or onward[1:2] in ("/", "\\") or not onward.isprintable():
            onward = f"{request.script_root}/"
        if not self.is_needed:  # another tab has logged in meanwhile
            return redirect(onward, 303)
        proof = self._proof(request.form.get("password", ""))
        is_right = hmac.compare_digest(proof, self._proof(self._settings.password.get_secret_value()))
        if not self._count_attempt(is_right):
            return self.page(onward, f"Too many wrong passwords. Try again in {_LOCKED_MINUTES} minutes.", 429)
        if not is_right:
            return self.page(onward, "That is not the password.")
        session.update(key=proof, familiar=True, browser=new_id())
        session.permanent = True
        return redirect(onward, 303)

    def _count_attempt(self, is_right: bool) -> bool:
        """False past a limit. Browsers that have logged in before count apart, so no stranger locks them out."""
        address, browser = self._visitor_address(), session.get("browser", "")
        familiar = session.get("familiar", False)
        statement = (
            "SELECT total(address = :address AND browser = :browser), total(address = :address), count(*) "
            "FROM failed_logins WHERE familiar = :familiar"
        )
        attempt = {"address": address, "browser": browser, "familiar": familiar}
        with self._store.transaction() as database:
            database.execute("DELETE FROM failed_logins WHERE created < ?", [time.time() - 60 * _LOCKED_MINUTES])
            of_browser, of_address, in_all = database.execute(statement, attempt).fetchone()
            if of_browser >= MOST_ATTEMPTS or of_address >= MOST_OF_AN_ADDRESS or in_all >= MOST_IN_ALL:
                return False
            if not is_right:
                insert(database, "failed_logins", **attempt)
        return True

    def _visitor_address(self) -> str:
        """The last forwarded address that is not a trusted proxy's. The visitor could have forged any before it."""
        chain = [*request.headers.get("X-Forwarded-For", "").replace(",", " ").split(), request.remote_addr or ""]
        return next((address for address in reversed(chain) if not self._settings.is_proxy(address)), chain[0])
