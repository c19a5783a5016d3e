"""The manual's examples run, and its links lead somewhere."""

import json
import re

from modelcore.api import make_spec
from modelcore.data.mapping import Mapping
from tests.helpers import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def test_the_python_page_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks("python.md", "python")), {})
    assert "9 Breathless, personal care" in capsys.readouterr().out


def test_the_spec_file_is_valid():
    settings = json.loads(blocks("command.md", "json")[0])
    assert Mapping(**settings.pop("data")).repeats == "last" and make_spec(settings).treatment.gradual


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
