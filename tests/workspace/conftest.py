import os

import pytest
from flask import Flask, g

from workspace.server import Host
from workspace.settings import Settings


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Makes Flask servers with the given settings on one data folder. They run no jobs."""
    monkeypatch.setattr(Host, "start_dispatcher", lambda _: None)

    def serve(**settings):
        server = Flask(__name__)
        Host(server, Settings(home=tmp_path, **settings))
        server.add_url_rule("/", "owner", lambda: g.owner)
        server.add_url_rule("/broken", "broken", lambda: {}[os.environ["PATIENT"]])
        return server

    return serve
