"""Keeps the manual true to the code."""

import re
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.main import get_command

from arena.cli.app import app
from arena.settings.schema import ModelSettings, ProviderSettings, SettingsFile, VariantSettings
from arena.web.rules import RULES

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def page(name):
    return PAGES[ROOT / "docs" / name]


def rows(name, heading):
    """The cells of the table under a heading."""
    section = page(name).split(f"## {heading}\n")[1].split("\n## ")[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| `")]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def commands(group=None, path=()):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def test_every_setting_is_listed_with_its_default():
    sections = {name: each for name, each in SettingsFile() if isinstance(each, BaseModel)}
    defaults = {f"{name}.{key}": value for name, section in sections.items() for key, value in section}
    listed = {key: row[1].strip("`") for row in rows("settings.md", "Keys") for key in quoted(row[0])}

    assert listed.keys() == defaults.keys()
    given = {key: str(value).lower() for key, value in defaults.items() if value not in (None, ())}
    assert {key: listed[key].lower() for key in given} == given


@pytest.mark.parametrize(("heading", "shape"), [("Providers", ProviderSettings), ("Models", ModelSettings)])
def test_every_key_of_an_entry_is_listed(heading, shape):
    assert {
        key for row in rows("settings.md", heading) for key in quoted(row[0])
    } == shape.model_fields.keys()


def test_every_key_of_a_variant_is_listed():
    listed = {key for row in rows("variants.md", "Keys") for key in quoted(row[0])}

    assert listed == VariantSettings.model_fields.keys()


def test_every_command_is_listed_with_its_flags():
    def flags(command):
        names = (max(each.opts, key=len) for each in command.params)
        return {name for name in names if name.startswith("--")} - {"--json"}

    listed = {
        re.match(r"[a-z]+(?: [a-z]+)?", row[0].strip("`"))[0]: set(re.findall(r"--[a-z-]+", row[1]))
        for row in rows("commands.md", "Reference")
    }

    assert listed == {name: flags(command) for name, command in commands()}


def test_every_listed_route_exists():
    served = {re.sub(r"\{.*?\}", "{id}", route) for route in RULES}

    assert set(re.findall(r"`((?:GET|POST|PUT|DELETE) /[\w/{}-]+)", page("api.md"))) <= served


def anchors(text):
    return {
        re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in re.findall(r"(?m)^#+ (.*)", text)
    }


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / name).resolve() if name else path
        assert target.exists(), name
        assert not anchor or anchor in anchors(PAGES[target]), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [
        path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in PAGES[ROOT / "README.md"]
    ] == []
