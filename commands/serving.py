"""`symptrace serve`, and the commands that a deployment needs. The web stack and Dask are slow to import."""

import argparse
from typing import Any

from modelcore.api.fitting import load_kernels
from modelcore.common.errors import refusal
from modelcore.families import families


def register(commands: Any) -> None:
    serve = commands.add_parser("serve", help="start the app (the default)")
    cluster = commands.add_parser("cluster", help="run jobs on other machines; see docs/hosting.md")
    cluster.add_argument("role", choices=("keys", "scheduler", "worker"))
    for parser, port, run in ((serve, 8050, _serve), (cluster, 8786, _cluster)):
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=port)
        parser.set_defaults(run=run)
    commands.add_parser("compile", help="compile the numerical kernels now").set_defaults(run=_compile)


def _serve(arguments: argparse.Namespace) -> None:
    from app import serve

    serve(arguments.host, arguments.port)


def _cluster(arguments: argparse.Namespace) -> None:
    from workspace import cluster
    from workspace.settings import read_settings

    if not (settings := read_settings()).tls:
        raise refusal("A cluster needs a folder for its keys.", "Set SYMPTRACE_TLS.")
    if arguments.role == "keys":
        cluster.make_keys(settings.tls)
    elif arguments.role == "scheduler":
        cluster.run_scheduler(settings, arguments.host, arguments.port)
    else:
        cluster.run_workers(settings)


def _compile(_: argparse.Namespace) -> None:
    for model in families():
        load_kernels(model)
