"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex

from cli import main
from modelcore.api.fitting import make_spec
from modelcore.data.mapping import Mapping
from tests.support.helpers import ROOT
from tests.support.small_files import read


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def test_the_python_page_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks("python.md", "python")), {})
    assert "9 Breathless, personal care" in capsys.readouterr().out


def test_the_spec_file_is_valid():
    settings = json.loads(blocks("command.md", "json")[0])
    assert Mapping(**settings.pop("data")).repeats == "last" and make_spec(settings).treatment.gradual


def test_the_mapping_is_valid():
    data = read("id,day,pain,sleep\na,0,None,1\na,1,Mild,2\n", **json.loads(blocks("data.md", "json")[0]))
    assert data.scores.tolist() == [[0, 1], [1, 0]]


def test_the_commands_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    lines = [
        line for page in ("../README.md", "what-if.md") for block in blocks(page, "sh") for line in block.splitlines()
    ]
    commands = [shlex.split(line.partition("symptrace ")[2], comments=True) for line in lines]
    assert [main(words) for words in commands if words] == [0, 0, 0] and '"power"' in capsys.readouterr().out


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    folders = [ROOT, *(ROOT / name for name in ("modelcore", "workspace", "components", "pages", "modelcore/data"))]
    assert len(paths) > 30 and [path for path in paths if not any((each / path).exists() for each in folders)] == []
