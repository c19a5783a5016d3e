"""Attaches the workspace to a Flask server: the store, the cache, access, the file routes and the dispatcher."""

import atexit
import io
import threading
from dataclasses import dataclass, field
from pathlib import Path

from flask import Flask, Response, current_app, jsonify, request, send_file
from flask_caching import Cache
from werkzeug.exceptions import NotFound

from modelcore import InputError
from modelcore.data.limits import check_size
from modelcore.exchange import SIGNATURE
from workspace import access
from workspace.owned import Workspace
from workspace.records import File, NotFoundError, Upload
from workspace.store import Store

UPLOAD_ROUTE, DOWNLOAD_ROUTE = "/uploads", "/downloads"


@dataclass
class Services:
    store: Store
    cache: Cache
    _stopping: threading.Event = field(default_factory=threading.Event)
    _thread: threading.Thread | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def start_dispatcher(self) -> None:
        """Each web process offers one; whichever gets the folder's lock does the work."""
        with self._lock:
            if not (self._stopping.is_set() or (self._thread and self._thread.is_alive())):
                self._thread = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)
                self._thread.start()

    def _dispatch(self) -> None:
        from workspace.dispatcher import Dispatcher  # Dask is slow to import, and the first page does not need it

        atexit.register(self.stop_dispatcher)  # after Dask's own handlers, so that it runs before them
        Dispatcher(self.store, self.cache, self._stopping).serve()

    def stop_dispatcher(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(5)


def attach(server: Flask, folder: Path) -> Services:
    store = Store(folder)
    settings = {"CACHE_TYPE": "FileSystemCache", "CACHE_DIR": str(folder / "cache"), "CACHE_DEFAULT_TIMEOUT": 0}
    services = server.extensions["symptrace"] = Services(store, Cache(server, config=settings))
    access.protect(server, store)
    server.before_request(services.start_dispatcher)
    server.add_url_rule(UPLOAD_ROUTE, view_func=_receive, methods=["POST"])
    server.add_url_rule(f"{UPLOAD_ROUTE}/<upload>", view_func=_send)
    server.add_url_rule(f"{DOWNLOAD_ROUTE}/<job>", view_func=_send_result)
    server.register_error_handler(NotFoundError, lambda error: NotFound())
    return services


def current() -> Workspace:
    """The workspace of whoever made this request."""
    services = current_app.extensions["symptrace"]
    return Workspace(services.store, services.cache, access.owner())


def _receive() -> tuple[Response, int]:
    """A multipart form, whose files werkzeug streams to disk."""
    try:
        check_size(request.content_length or 0)
        if not (files := [(file.filename or "upload.csv", file.stream) for file in request.files.getlist("file")]):
            return jsonify(error="No file was sent."), 400
        workspace, earlier = current(), request.args.get("add_to")
        upload = workspace.extend_upload(earlier, files) if earlier else workspace.add_upload(files)
        with workspace.upload_path(upload).open("rb") as file:
            is_a_fit = file.read(len(SIGNATURE)) == SIGNATURE
        if is_a_fit:
            job = workspace.submit("open", "Opening the fit", None, upload=upload)
            return jsonify(next=f"{request.script_root}/open?job={job.id}"), 201
        return jsonify(upload=upload, next=f"{request.script_root}/import?upload={upload}"), 201
    except InputError as error:
        return jsonify(error=str(error)), 413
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
