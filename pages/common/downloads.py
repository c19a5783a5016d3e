"""Files that a job makes. The page shows its progress, and the browser then fetches the file."""

from typing import Any

from dash import Input, Output, callback, clientside_callback, dcc, html, no_update

from components.parts import address
from pages.common.watch import Watch, finished
from workspace.server import DOWNLOAD_ROUTE


class Download(Watch):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        callback(Output(f"{name}-address", "data"), self.news, prevent_initial_call=True)(self._address)
        clientside_callback("(href) => { if (href) location.assign(href) }", Input(f"{name}-address", "data"))

    def layout(self, *_: Any) -> html.Div:
        panel = super().layout()
        return html.Div([panel, dcc.Store(id=f"{self._name}-address")], className="watch")

    def _address(self, news: list[Any]) -> Any:
        return address(f"{DOWNLOAD_ROUTE}/{jobs[0].id}") if (jobs := finished(news)) else no_update
