import json
import subprocess

import pytest

from tests.support.browser import chromium, watched_page
from tests.support.exchange import HEADER
from tests.support.server import ARENA

FILE = f"{HEADER}\nx,y,model_a\nx,x,tie\n"


def command(*arguments):
    return subprocess.run([*ARENA, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_commands(tmp_path):
    (tmp_path / "votes.txt").write_text(FILE)

    imported = command("import", "votes.txt", "--json")
    assert json.loads(imported.stdout).items() >= {"imported": 1, "skipped": 1}.items()
    assert "100%" in imported.stderr
    assert "(line 3)" in imported.stderr
    assert json.loads(command("export", "out.CSV", "--json").stdout)["format"] == "csv"
    missing = command("import", "nothing.csv")
    assert (missing.returncode, missing.stdout) == (2, "")


@pytest.mark.usefixtures("lab")
@pytest.mark.parametrize("wanted", ["jsonl", "csv", "council"])
def test_a_download_can_be_uploaded_and_adds_nothing(serve, cast, wanted):
    arena = serve()
    cast(arena, ("kestrel", "heron"), "A")

    download = arena.get("/api/export", params={"format": wanted})

    assert download.headers["content-disposition"].startswith("attachment")
    assert arena.post("/api/import", content=download.content).json()["reasons"] == {"already here": 1}


def test_small_uploads_are_told_apart_by_name(serve):
    arena, text = serve(), f"{HEADER}\nx,y,tie\n"
    arena.post("/api/import?name=monday.csv", content=text)

    assert arena.post("/api/import?name=tuesday.csv", content=text + "x,y,tie\n").json()["imported"] == 2


def test_an_upload_may_be_larger_than_other_requests(serve):
    padded = f"{HEADER},note\nx,y,tie,{'n' * 17_000_000}\n"

    assert serve().post("/api/import", content=padded).json()["imported"] == 1


@pytest.mark.usefixtures("lab")
@pytest.mark.slow
def test_the_page(here, serve):
    arena = serve()
    with chromium() as browser, watched_page(browser) as page:

        def send(text):
            file = {"name": "votes.csv", "mimeType": "text/csv", "buffer": text.encode()}
            page.get_by_label("File, up to").set_input_files(file)
            page.get_by_role("button", name="Import").click()

        page.goto(f"{arena.url}/data")
        send(FILE + "x,y,<b>maybe</b>")
        page.get_by_text('Line 4: the winner is "<b>maybe</b>"').wait_for()
        page.get_by_label("A model cast").check()
        page.get_by_text("Tie the file's names").click()
        page.get_by_label("NAME=MODEL").fill("x = kestrel\n")
        send(FILE)
        page.get_by_text("Imported 1 vote from a vote file.").wait_for()
        assert page.locator("#problem").is_hidden()
        with page.expect_download() as started:
            page.get_by_role("link", name="Download CSV").click()
        assert '"kestrel","y","model_a"' in started.value.path().read_text()

    assert [vote.by_model for vote in here.votes()] == [True]
