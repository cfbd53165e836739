import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.errors import InvalidInputError
from arena.tabular import read_table, read_text

COLUMNS = {"prompt": ("prompt", "question"), "system_prompt": ("system_prompt",)}


def table(text):
    return [(row.text("prompt"), row.text("system_prompt")) for row in read_table(text, COLUMNS, ["prompt"])]


@pytest.mark.parametrize(
    "text",
    [
        'prompt,system_prompt\n"Why, then?",Be brief\nHow?,\n',
        "prompt;system_prompt\r\nWhy, then?;Be brief\r\nHow?\r\n",
        "sep=;\nPROMPT;System Prompt;;\nWhy, then?;Be brief;;\n;;;\nHow?;;;",
        'Our "best" prompts, 2026\n\nsystemPrompt\t Question \rBe brief\tWhy, then?\r\tHow?\r',
        'prompt, system_prompt\n"Why, then?", "Be brief"\nprompt, system_prompt\nHow?,\n',
        '{"Prompt": "Why, then?", "system_prompt": "Be brief"}\r\n\r\n{"prompt": "How?"}',
        '[\n {"prompt": "Why, then?", "system_prompt": "Be brief"},\n {"prompt": "How?"}\n]\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert table(text) == [("Why, then?", "Be brief"), ("How?", "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("text,other\na,b\n", "no column called prompt"),
        ("prompt,Prompt\na,b\n", "Line 1: two columns"),
        ('Title\nid,prompt\n1,"two\nlines"\n2,Why, then?\n', "Line 5: this row has 3 cells"),
        ('prompt\na\n"never closed\nb\n', "Line 3: a quoted cell"),
        ('{"prompt": "a"}\n{"prompt": "b', "Line 2: this record is not valid JSON"),
        ('{"prompt": "a"}\n\n{"text": "b"}', "Line 3: this record has no prompt"),
        ('{"prompt": "a"}\n7', "Line 2: each record"),
        ('// Ours\n{"prompt": "a"}', "Line 1: other text stands before the JSON"),
        ('{"prompt": {}}', "Line 1: prompt must be text"),
        ('[{"prompt": "a"},', "cut short"),
        pytest.param('{"prompt": ' + "[" * 100_000, "too deep", id="deep"),
    ],
)
def test_a_fault_is_named_with_its_line(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        table(text)


def test_text_is_utf8_with_or_without_a_mark(tmp_path):
    path = tmp_path / "prompts.csv"
    path.write_text("prompt\nCafé", encoding="utf-8-sig")
    assert read_text(path) == "prompt\nCafé"

    path.write_text("prompt\nCafé", encoding="cp1252")
    with pytest.raises(InvalidInputError, match=r"Line 2 .* not UTF-8"):
        read_text(path)


def test_what_a_database_cannot_hold_is_replaced():
    assert table(r'{"prompt": "a\u0000b\ud83d"}') == [("a\ufffdb\ufffd", "")]


cells = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")).map(
    lambda text: f"<{text}>"
)


@given(st.lists(st.tuples(cells, cells)), st.sampled_from(",;\t|"))
def test_any_cells_come_back(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([COLUMNS, *rows])

    assert table(file.getvalue()) == rows
    assert table(json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in rows])) == rows


@given(st.text(alphabet='prompt,;"{}[]:\n\r\0 '))
def test_any_text_is_read_or_refused(text):
    try:
        assert isinstance(table("prompt\n" + text) + table(text), list)
    except InvalidInputError:
        return
