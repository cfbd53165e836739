import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import Case
from arena.errors import InvalidInputError
from arena.suites import read_pasted, read_upload, starter_cases


def prompts_in_file(name, text):
    return read_upload(name, text.encode()).cases


def prompts_in_text(text):
    return read_pasted(text).cases


TWO = [Case.of("Hello, you", "Be brief", "chat"), Case.of("Two\nlines")]


@pytest.mark.parametrize(
    "text",
    [
        'prompt,system,category\n"Hello, you",Be brief,chat\n"Two\nlines",,\n',
        'Ours;;\r\nCategory;System Prompt;PROMPT\r\nchat;Be brief;Hello, you\r\n;;\r\n;;"Two\r\nlines"',
        '```csv\nprompt,system,category\n"Hello, you",Be brief,chat\n"Two\nlines",,\n```\n',
        'id\tprompt\tsystem\tcategory\n1\tHello, you\tBe brief\tchat\n2\t"Two\nlines"\n3\t\t\t\n',
        '{"prompt": "Hello, you", "system": "Be brief", "category": "chat"}\n\n{"Prompt": "Two\\nlines"}\n',
    ],
)
def test_files_as_people_save_them(text):
    assert [case.with_(fields={}) for case in prompts_in_file("prompts.csv", text)] == TWO


def test_under_one_heading_a_comma_is_part_of_the_prompt():
    found = prompts_in_file("prompts.csv", 'Prompt\nHello, you\n"A; ""b"", c"\n')

    assert found == [Case.of("Hello, you"), Case.of('A; "b", c')]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Hello\nThere\n", "no column called prompt"),
        ("prompt,category\n,code\n", "Line 2: the prompt is empty"),
        ("prompt\n", "no prompt"),
        ('{"prompt": ["a"]}', "Line 1: prompt must be text"),
        ("prompt\n" + "\n".join(map(str, range(5001))), "at most 5,000"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        prompts_in_file("prompts.csv", text)


def test_pasted_text():
    assert prompts_in_text("One\r\n\r\n Two, three \n") == [Case.of("One"), Case.of("Two, three")]
    assert prompts_in_text("One\n\nmore\n---\nTwo\n---") == [Case.of("One\n\nmore"), Case.of("Two")]
    assert prompts_in_text("Category\tPrompt\ncode\tSort it") == [Case.of("Sort it", None, "code")]


@given(st.lists(st.text('ab,;\t"\n é', min_size=1).filter(lambda text: text.strip()), min_size=1, max_size=5))
def test_what_a_spreadsheet_writes_comes_back(texts):
    file = io.StringIO()
    csv.writer(file).writerows([("prompt", "category"), *((text, "x") for text in texts)])

    assert [case.prompt.strip() for case in prompts_in_file("a.csv", file.getvalue())] == [
        text.strip() for text in texts
    ]


def test_the_starter_suite_is_there():
    assert len({case.key for case in starter_cases().cases}) == 12
