import re
from pathlib import Path

import pytest

import arena
from tests.support.server import priced
from tests.support.stand_in import Answer

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_lists_the_public_names():
    cells = re.findall(r"^\| (`.*?) \|", PAGE.partition("## Public names")[2], re.MULTILINE)
    assert sorted(re.findall(r"\w+", " ".join(cells))) == sorted(arena.__all__) == dir(arena)
    assert all(getattr(arena, name).__name__ == name for name in arena.__all__)


@pytest.mark.slow
def test_the_examples_print_what_the_page_shows(provider, configure, capsys):
    provider.script("claude-haiku-4-5", Answer("4"))
    configure(models=[priced("claude-haiku-4-5")])
    names = {}
    exec("\n".join(blocks("python")), names)
    assert capsys.readouterr().out == "".join(blocks("text"))
    assert (len(names["rates"]), len(names["answers"])) == (3, 600)
