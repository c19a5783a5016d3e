"""Settings for `gunicorn app:server`."""

bind = "127.0.0.1:8050"
workers = 2
worker_class = "gthread"  # sync workers time out during a long upload
threads = 8
control_socket_disable = True  # nothing uses it, and two servers would share its path
