"""A real server and a real browser, for tests and benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.helpers import ROOT

_SETTLED = """([call]) => {
  const busy = !document.querySelector("h1") || document.querySelector(".job .mantine-Progress-root");
  if (busy || window.open_calls || window.quiet?.call !== call) window.quiet = {call, since: performance.now()};
  return performance.now() - window.quiet.since > 200;
}"""
_COUNT_CALLS = """{
  const plain = window.fetch;
  window.open_calls = 0;
  window.fetch = (...words) => (window.open_calls++, plain(...words).finally(() => window.open_calls--));
}"""


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def kill(process):
    """With its children, and without warning, as in a power cut."""
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Server:
    def __init__(self, home, gunicorn=False, installed=None, **environment):
        self.port = port = free_port()
        self.home, self.url = home, f"http://127.0.0.1:{port}"
        self._command, self._folder = [sys.executable, "cli.py", "--port", str(port)], ROOT
        if gunicorn:
            self._command = [sys.executable, "-m", "gunicorn", "app:server", "-b", f"127.0.0.1:{port}"]
        if installed:
            self._command, self._folder = [installed, "--port", str(port)], home.parent
        self._environment = os.environ | {"SYMPTRACE_HOME": str(home)} | environment
        self.log = home.with_suffix(".log")

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = psutil.Popen(
                self._command, cwd=self._folder, env=self._environment, stdout=log, stderr=subprocess.STDOUT
            )
        until(self._answers, 60)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/health") as response:
            return response.status == 200

    def __exit__(self, *_):
        kill(self.process)

    def dask_workers(self):
        children = self.process.children(recursive=True)
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

    def dispatcher(self):
        return until(self.dask_workers)[0].parent()


@contextmanager
def chromium():
    """The Chromium on PATH, or else Playwright's own, which is fetched if need be."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        if not path and not Path(playwright.chromium.executable_path).exists():
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        yield playwright.chromium.launch(executable_path=path, args=quiet)


class Visitor:
    """One browser profile. `faults` gathers console errors and requests to anywhere but the server."""

    def __init__(self, browser, server, patience=120, **options):
        self.url, self.faults = server.url, []
        self.page = page = browser.new_context(**{"viewport": {"width": 1280, "height": 720}} | options).new_page()
        page.set_default_timeout(1000 * patience)
        expect.set_options(timeout=1000 * patience)
        page.add_init_script(_COUNT_CALLS)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on(
            "request",
            lambda request: request.url.startswith((self.url, "data:", "blob:")) or self.faults.append(request.url),
        )

    def upload(self, path):
        self.page.goto(self.url)
        self.add_files(path)

    def add_files(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(".drop-zone").click()
        chooser.value.set_files(path)

    def import_and_go_on(self):
        self.press("Import")
        self.page.wait_for_url("**/data?*")
        self.page.get_by_role("main").get_by_role("link", name="Fit a model").click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def choose(self, label, option):
        self.page.get_by_role("textbox", name=label, exact=True).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")

    def open(self, name):
        self.page.locator("#navigation").get_by_text(name, exact=True).click()

    def visit(self, path):
        self.page.goto(self.url + path)
        self.settle()

    def pages(self):
        return self.page.locator("#navigation a").all_inner_texts()

    def settle(self, title=None):
        """Waits until no callback or job has been under way for a moment."""
        if title:
            expect(self.page).to_have_title(f"{title} · Symptrace")
        call = time.time()
        until(lambda: self.page.evaluate(_SETTLED, [call]), 900)

    def barriers(self):
        """What axe-core rates as serious or worse."""
        violations = Axe().run(self.page).response["violations"]
        serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
        return [f"{violation['id']}: {violation['nodes'][0]['html'][:200]}" for violation in serious]

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def fit(self, button="Fit", lands="estimates"):
        self.sees(re.compile(r"Uses \d"))
        self.press(button)
        self.page.wait_for_url(f"**/{lands}?*")

    def download(self, button):
        with self.page.expect_download() as download:
            button.click()
        return download.value.path().read_bytes()

    def save(self, view, choice):
        self.view(view).get_by_role("button", name="Download:").click()
        return self.download(self.page.get_by_role("menuitem", name=choice))

    def view(self, name):
        return self.page.locator(f"[data-view='{name}']")

    def figure(self, name, label):
        """Waits until that view's figure carries a label, and gives its traces."""
        expect(self.view(name).locator(".js-plotly-plot")).to_contain_text(label)
        return self.view(name).locator(".js-plotly-plot").evaluate("plot => plot.data")
