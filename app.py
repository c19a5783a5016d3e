"""Builds the Dash app. `server` is what gunicorn loads."""

import signal
import sys
from pathlib import Path

from dash import Dash

from modelcore.common.errors import refusal
from pages.common.shell import report_error, shell
from workspace.access import is_loopback
from workspace.server import MAX_REQUEST_BYTES, Host
from workspace.settings import read_settings

settings = read_settings()
_HERE = Path(__file__).parent
_ICON = f'<link rel="icon" href="{settings.prefix}/assets/logo.svg">'
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title>{icon}{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""

app = Dash(
    __name__,
    title="Symptrace",
    update_title=None,
    index_string=_INDEX.replace("{icon}", _ICON),
    requests_pathname_prefix=f"{settings.prefix}/",
    routes_pathname_prefix="/",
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
deployment = Host(server, settings, app.csp_hashes)


def serve(host: str, port: int) -> None:
    """On loopback there is one user; on any other address, each visitor has a workspace."""
    import waitress

    settings.single_user = is_loopback(host) and not (settings.user_header or settings.demo)
    try:
        # Proxy headers must reach `access`, which refuses them.
        listener = waitress.create_server(
            server, host=host, port=port, threads=8, clear_untrusted_proxy_headers=False,
            max_request_body_size=MAX_REQUEST_BYTES,
        )  # fmt: skip
    except (OSError, ValueError, OverflowError) as error:
        raise refusal(f"Cannot listen on {host}:{port}: {error}.", "Choose another address.", setting="port") from error
    deployment.start_dispatcher()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    address = f"[{host}]" if ":" in host else host
    print(f"Symptrace is at http://{address}:{port}{settings.prefix}/, with its data in {settings.home}", flush=True)
    listener.run()
    deployment.stop_dispatcher()
