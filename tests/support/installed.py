"""Starts an installed `symptrace` outside the checkout, and has it serve its assets and fit an example."""

import sys
import tempfile
from pathlib import Path

from tests.support.running import Server, Visitor, chromium

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "home"), installed=sys.argv[1]) as server,
        chromium() as browser,
    ):
        user = Visitor(browser, server, patience=240)  # the kernels are compiled first
        user.page.goto(server.url)
        user.press("Open the example trial")
        user.fit()
        user.sees("The maximum was reached")
        assert user.faults == [], user.faults
    print("The installed wheel serves and fits.")
