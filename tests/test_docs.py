"""The docs' commands, configs, code and links are run or checked, so that they cannot drift."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from audit.cli import main
from audit.config.base import parse_settings
from audit.config.loader import build_config
from audit.config.report import ReportSettings
from audit.config.settings import Settings
from audit.config.source import Source
from audit.config.studies import LL144Settings
from tests.commands import run_cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def parametrize_pages(language, excluded_name=None):
    pages = [page for page in PAGES if extract_code_blocks(page, language) and page.name != excluded_name]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def checkout(tmp_path):
    for name in ("configs", "sample_data"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@pytest.mark.slow
# tests/test_walkthrough.py runs that page, whose commands depend on edits to a config.
@parametrize_pages("console", excluded_name="walkthrough.md")
def test_console_commands_run(page, checkout):
    commands = re.findall(r"(?m)^\$ bias-audit (.*)", "".join(extract_code_blocks(page, "console")))
    assert commands
    for command in commands:
        run_cli(*shlex.split(command, comments=True), cwd=checkout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_options_exist(page):
    for name, arguments in re.findall(r"(?<![\w-])bias-audit ([a-z][a-z-]*)\b([^`|>\n]*)", page.read_text()):
        if options := re.findall(r" (--[\w-]+)", arguments):
            command = main.get_command(None, name)
            command = getattr(command, "commands", {}).get(arguments.split()[0], command)
            assert set(options) <= {
                "--help",
                *(opt for item in command.params for opt in item.opts),
            }


@parametrize_pages("toml")
def test_configs_load(page, checkout):
    for block in extract_code_blocks(page, "toml"):
        if re.search(r"(?m)^\[(tenants|defaults)", block):
            config = build_config(tomllib.loads(block), checkout)
            assert config.tenants or config.export or config.probes or config.pilots
        elif block.startswith("[report]"):
            assert tomllib.loads(block)["report"].keys() <= ReportSettings.model_fields.keys()
        else:
            # Alternatives for one key stand on lines of their own.
            for keys in block.splitlines() if block.count("scores =") > 1 else [block]:
                assert parse_settings(Settings, tomllib.loads(keys))


@parametrize_pages("python")
def test_python_runs(page, checkout, monkeypatch, capsys):
    monkeypatch.chdir(checkout)
    exec("\n".join(extract_code_blocks(page, "python")), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", item).lower().replace(" ", "-") for item in headings}


@pytest.mark.parametrize("table", [Settings, ReportSettings, LL144Settings, Source])
def test_every_key_is_documented(table):
    names = ("sources.md", "inputs.md") if table is Source else ("configuration.md",)
    text = "".join((ROOT / "docs" / name).read_text() for name in names)
    assert [key for key in table.model_fields if f"`{key}`" not in text and f"{key} =" not in text] == []
