"""Settings for `gunicorn app:server`."""

from typing import Any

bind = "127.0.0.1:8050"
workers = 2
worker_class = "workspace.gunicorn_worker.Worker"  # threaded: a sync worker times out during a long upload
threads = 8
keepalive = 75  # longer than proxies keep an idle connection, so that none closes just as a request arrives
graceful_timeout = 10
control_socket_disable = True  # nothing uses it, and two servers would share its path


def post_worker_init(worker: Any) -> None:
    """So that jobs go on after a worker dies, even if nobody visits."""
    worker.wsgi.extensions["symptrace"].start_dispatcher()
