"""Recovery links. Replacing one starts a new generation, and links and cookies of earlier ones open nothing."""

from flask import abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from itsdangerous import BadSignature, URLSafeSerializer

from workspace.store import Store, new_id


def enter(owner: str, generation: int = 0, shut_out: bool = False) -> None:
    """Put this browser in a workspace."""
    session.update(owner=owner, generation=generation, shut_out=shut_out)
    session.setdefault("browser", new_id())
    session.permanent = True


class Recovery:
    def __init__(self, store: Store, key: bytes) -> None:
        self._store, self._signer = store, URLSafeSerializer(key, salt="recovery")

    def path(self) -> str:
        return url_for("recover", token=self._signer.dumps(f"{session['owner']}.{session.get('generation', 0)}"))

    def replace(self) -> None:
        """Shut out the present link, and every browser but this one."""
        statement = (
            "INSERT INTO links VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET replaced_by = excluded.replaced_by, "
            "generation = max(generation + 1, excluded.generation) RETURNING generation"
        )
        owner, generation = session["owner"], session.get("generation", 0)
        (link,) = self._store.query(statement, owner, generation + 1, session.setdefault("browser", new_id()))
        enter(owner, link["generation"])

    def _latest(self, owner: str) -> tuple[int, str | None]:
        """The generation, and the browser that started it if that has yet to show its new cookie."""
        rows = self._store.query("SELECT generation, replaced_by FROM links WHERE owner = ?", owner)
        return tuple(rows[0]) if rows else (0, None)

    def admits_browser(self) -> bool:
        """A later generation than the database knows is admitted too, since that may have been restored."""
        owner, generation = session["owner"], session.get("generation", 0)
        latest, replaced_by = self._latest(owner)
        if replaced_by is None or replaced_by != session.get("browser"):
            return generation >= latest
        if generation < latest:  # a reload or a second press lost the answer that held its new cookie
            enter(owner, latest)
        else:  # from now on, a copy of its old cookie is shut out too
            self._store.query("UPDATE links SET replaced_by = NULL WHERE owner = ? AND generation = ?", owner, latest)
        return True

    def open(self, token: str) -> ResponseReturnValue:
        """Only after a click: a link alone must not move anyone into a stranger's workspace."""
        try:
            owner, _, number = self._signer.loads(token).partition(".")
        except BadSignature:
            abort(404)
        generation = int(number or 0)
        if generation < self._latest(owner)[0]:
            return render_template("gate.html", kind="replaced"), 410
        if request.method == "POST":
            enter(owner, generation)
            return redirect(f"{request.script_root}/library", 303)
        return render_template("gate.html", kind="recover", action=request.script_root + request.path)
