"""A file of cases cannot have files from elsewhere sent to a provider."""

import json
from pathlib import Path

import pytest

import arena
from arena.errors import InvalidInputError
from arena.suites import ReadOptions, read_file
from tests.support.logs import png
from tests.support.voting import command


@pytest.fixture(autouse=True)
def folders():
    for name in ("private/scan.png", "work/pictures/box.png", "work/.cache/old.png", "work-2/scan.png"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_bytes(png())
    Path("private/notes.txt").write_text("The zebra merger")
    Path("work/.env").write_text("KEY=secret")
    Path("work/link.png").symlink_to("../private/scan.png")
    Path("work/linked").symlink_to("../private")
    Path("work/inner.png").symlink_to("pictures/box.png")
    Path("work/loop.png").symlink_to("loop.png")


def table(place, column="image"):
    Path("work/a.csv").write_text(f"prompt,{column}\nWhat is it?,{place.format(Path.cwd())}\n")
    return Path("work/a.csv")


@pytest.mark.parametrize("column", ["image", "file"])
@pytest.mark.parametrize(
    "place",
    [
        "../private/scan.png",
        "{}/private/scan.png",
        "file://{}/private/scan.png",
        "link.png",
        "linked/scan.png",
    ],
)
def test_another_folder_is_read_only_once_it_is_named(place, column):
    with pytest.raises(InvalidInputError, match=r"outside \S+work, .* --files-from \S+private\.$"):
        read_file(table(place, column))

    found = read_file(table(place, column), ReadOptions(files_from=Path("private")))

    assert len(found.cases[0].images) == 1


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("../work-2/scan.png", "outside"),
        ("../nowhere/scan.png", "outside"),
        (".cache/old.png", "hidden in"),
        ("loop.png/../link.png", "no file|outside"),
        ("x" * 5000 + ".png", "no file"),
    ],
    ids=lambda value: value[:20],
)
def test_naming_one_folder_opens_no_other(place, words):
    with pytest.raises(InvalidInputError, match=words):
        read_file(table(place), ReadOptions(files_from=Path("work/pictures")))


@pytest.mark.parametrize("place", ["pictures/box.png", "../work/inner.png", "{}/work/pictures/box.png"])
def test_any_way_to_a_file_below_the_folder_works(place):
    Path("shortcut").symlink_to("work")
    table(place)

    assert len(read_file(Path("shortcut/a.csv")).cases[0].images) == 1


@pytest.mark.parametrize("place", ["file://../private/notes.txt", "file://linked/notes.txt", "file://.env"])
@pytest.mark.parametrize("role", ["prompts", "defaultTest", "vars"])
def test_promptfoos_references_stay_in_the_folder_too(role, place):
    config = {"prompts": ["{{x}}"], "tests": [{"vars": {"x": place if role == "vars" else "Hi"}}]}
    Path("work/a.yaml").write_text(json.dumps(config | {role: place}))

    with pytest.raises(InvalidInputError, match="so it is not read"):
        read_file(Path("work/a.yaml"))


def test_commands_and_python_name_the_folder(configure):
    configure()
    file, flag = table("scan.png"), ("--files-from", "private")
    assert command("suite", "add", "Scans", file, *flag, "--json")["added"] == 1
    assert command("route", "--each", file, *flag)
    command("decide", file, *flag, "--current", "kestrel", "--candidates", "heron", "--dry-run")

    with arena.Arena(quiet=True) as lab:
        with pytest.raises(InvalidInputError, match=r'give files_from="\S+private"\.$'):
            lab.suite("More").add(table("../private/scan.png"))
        assert lab.suite("More").add(file, files_from="private")[0]["added"] == 1
