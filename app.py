"""Builds the Dash app. `server` is what gunicorn loads."""

import signal
import sys
from pathlib import Path

from dash import Dash

from modelcore.base import refusal
from modelcore.data.limits import MAX_BYTES
from pages.common.shell import report_error, shell
from workspace import access
from workspace.server import attach
from workspace.store import data_folder

_HERE = Path(__file__).parent
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/logo.svg">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""

app = Dash(
    __name__,
    title="Symptrace",
    update_title=None,
    index_string=_INDEX,
    assets_folder=str(_HERE / "assets"),
    pages_folder=str(_HERE / "pages"),
    use_pages=True,
    include_pages_meta=False,
    suppress_callback_exceptions=True,
    enable_mcp=False,
    on_error=report_error,
)
app.layout = shell
server = app.server
services = attach(server, data_folder())


def serve(host: str, port: int) -> None:
    """On loopback there is one user; on any other address, each visitor has a workspace."""
    import waitress

    server.config[access.SINGLE_USER] = access.is_loopback(host)
    try:
        # Proxy headers must reach `access`, which refuses them.
        listener = waitress.create_server(
            server, host=host, port=port, threads=8, clear_untrusted_proxy_headers=False,
            max_request_body_size=MAX_BYTES + 1,
        )  # fmt: skip
    except (OSError, ValueError, OverflowError) as error:
        raise refusal(f"Cannot listen on {host}:{port}: {error}.", "Choose another address.", setting="port") from error
    services.start_dispatcher()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    address = f"[{host}]" if ":" in host else host
    print(f"Symptrace is at http://{address}:{port}, with its data in {services.store.folder}", flush=True)
    listener.run()
    services.stop_dispatcher()
