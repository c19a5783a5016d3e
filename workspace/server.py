"""Attaches the workspace to a Flask server: the store, the cache, access, the file routes and the dispatcher."""

import atexit
import io
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from flask import Flask, Response, current_app, g, jsonify, request, send_file
from jinja2 import FileSystemLoader
from werkzeug.exceptions import NotFound, RequestEntityTooLarge

from modelcore import InputError
from modelcore.api.exchange import SIGNATURE
from modelcore.common.errors import refusal
from modelcore.data.limits import MAX_BYTES, TOO_LARGE
from workspace.access import Access
from workspace.cache import open_cache
from workspace.hardening import harden
from workspace.owned import Workspace
from workspace.records import File, NotFoundError, Upload
from workspace.services import Services
from workspace.settings import Settings
from workspace.store import Store

UPLOAD_ROUTE, DOWNLOAD_ROUTE = "/uploads", "/downloads"
MAX_REQUEST_BYTES = MAX_BYTES + 2**20  # the form around the files takes a little


class Host:
    """One web process's part in a deployment."""

    def __init__(self, server: Flask, settings: Settings, script_hashes: Callable[[], Sequence[str]] = list) -> None:
        try:
            store = Store(settings.home)
            self.services = Services(store, open_cache(server, settings.home / "cache"), settings)
            self.access = Access(server, store, settings)
        except OSError as error:
            raise refusal(
                f"{error.filename or settings.home} cannot be used: {error.strerror}.",
                "Mend that, or set SYMPTRACE_HOME to another folder.",
            ) from error
        self._stopping, self._lock = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None
        server.extensions["symptrace"] = self
        server.jinja_loader = FileSystemLoader(Path(__file__).parent / "templates")
        harden(server, settings.prefix, script_hashes)
        server.before_request(self.start_dispatcher)
        server.add_url_rule("/health", "health", lambda: {"ok": bool(store.query("SELECT count(*) FROM cluster"))})
        server.add_url_rule(UPLOAD_ROUTE, view_func=_receive, methods=["POST"])
        server.add_url_rule(f"{UPLOAD_ROUTE}/<upload>", view_func=_send)
        server.add_url_rule(f"{DOWNLOAD_ROUTE}/<job>", view_func=_send_result)
        server.register_error_handler(NotFoundError, lambda error: NotFound())

    def start_dispatcher(self) -> None:
        """Each web process offers one; whichever gets the folder's lock does the work."""
        with self._lock:
            if not (self._stopping.is_set() or (self._thread and self._thread.is_alive())):
                self._thread = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)
                self._thread.start()

    def _dispatch(self) -> None:
        from workspace.dispatcher import Dispatcher  # Dask is slow to import, and the first page does not need it

        atexit.register(self.stop_dispatcher)  # after Dask's own handlers, so that it runs before them
        Dispatcher(self.services, self._stopping).serve()

    def stop_dispatcher(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(5)


def host() -> Host:
    return current_app.extensions["symptrace"]


def current() -> Workspace:
    """The workspace of whoever made this request."""
    return Workspace(host().services, g.owner)


def _receive() -> tuple[Response, int]:
    """A multipart form, whose files werkzeug streams to disk."""
    workspace = current()
    request.max_content_length = MAX_REQUEST_BYTES
    if workspace.settings.demo:
        return jsonify(error="This is a demonstration, which takes no uploads."), 403
    try:
        workspace.check_room(min(request.content_length or 0, MAX_BYTES))
        files = [(file.filename or "upload.csv", file.stream) for file in request.files.getlist("file")]
        if not files:
            return jsonify(error="No file was sent."), 400
        earlier = request.args.get("add_to")
        upload = workspace.extend_upload(earlier, files) if earlier else workspace.add_upload(files)
        with workspace.upload_path(upload).open("rb") as file:
            is_a_fit = file.read(len(SIGNATURE)) == SIGNATURE
        if is_a_fit:
            job = workspace.submit("open", "Opening the fit", None, upload=upload)
            onward = f"open?job={job.id}"
        else:
            onward = f"import?upload={upload}"
        return jsonify(upload=upload, next=f"{request.script_root}/{onward}"), 201
    except (InputError, RequestEntityTooLarge) as error:
        return jsonify(error=str(error if isinstance(error, InputError) else TOO_LARGE)), 413
    except OSError as error:
        return jsonify(error=f"The file could not be saved: {error.strerror}."), 507


def _attachment(file: Path | io.BytesIO, name: str) -> Response:
    name = "".join(letter for letter in name if letter.isprintable())
    return send_file(file, "application/octet-stream", as_attachment=True, download_name=name)


def _send(upload: str) -> Response:
    return _attachment(current().upload_path(upload), current().get(Upload, upload).name)


def _send_result(job: str) -> Response:
    if not isinstance(file := current().result(job), File):
        raise NotFoundError
    return _attachment(io.BytesIO(file.content), file.name)
