"""Keeps the manual true to the code."""

import re
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.main import get_command

from arena.cli.app import app
from arena.settings.schema import (
    ModelSettings,
    ProgramSettings,
    ProviderSettings,
    SettingsFile,
    VariantSettings,
)
from arena.web.rules import RULES
from tests.support.voting import command as run_command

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


def flags(command):
    return {name for parameter in command.params for name in parameter.opts}


def test_every_setting_is_listed_with_its_default():
    sections = {name: each for name, each in SettingsFile() if isinstance(each, BaseModel)}
    defaults = {f"{name}.{key}": value for name, section in sections.items() for key, value in section}
    listed = {key: row[1].strip("`") for row in rows("settings.md", "Keys") for key in quoted(row[0])}

    assert listed.keys() == defaults.keys()
    given = {key: str(value).lower() for key, value in defaults.items() if value not in (None, ())}
    assert {key: listed[key].lower() for key in given} == given


@pytest.mark.parametrize(
    ("heading", "shape"),
    [("Providers", ProviderSettings), ("Models", ModelSettings), ("Programs", ProgramSettings)],
)
def test_every_key_of_an_entry_is_listed(heading, shape):
    assert {
        key for row in rows("settings.md", heading) for key in quoted(row[0])
    } == shape.model_fields.keys()


def test_every_key_of_a_variant_is_listed():
    listed = {key for row in rows("settings.md", "Variants") for key in quoted(row[0])}

    assert listed == VariantSettings.model_fields.keys()


def test_every_command_is_listed():
    table = page("commands.md").split("## Reference")[1].split("\n## ")[0]

    assert sorted(quoted(table)) == sorted(name for name, _ in commands())


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_commands_in_a_page_take_the_flags_that_it_shows(path):
    for name, command in commands():
        for typed in re.findall(rf"\barena {name} ([^`\n#]*)", PAGES[path]):
            assert set(re.findall(r"--[a-z-]+", typed)) <= flags(command), f"arena {name} {typed}"


def test_the_help_lists_every_command_under_a_job():
    listed = re.findall(r"(?m)^  ([a-z]+)  ", run_command("--help"))

    assert sorted(listed) == sorted(get_command(app).commands)


@pytest.mark.parametrize(("name", "command"), dict(commands()).items(), ids=dict(commands()))
def test_the_help_of_a_command_has_an_example_that_it_takes(name, command):
    (example,) = re.findall(rf"Example: arena {name}\b(.*)", command.help)

    assert set(re.findall(r"--[a-z-]+", example)) <= flags(command)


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
