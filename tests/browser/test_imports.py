from playwright.sync_api import expect

from tests.support.browser import accessibility_faults, scrolls_sideways
from tests.support.voting import board, duels, vote_file


def test_the_label_is_for_one_file_and_an_import_can_be_undone(serve, page):
    arena = serve()
    by_a_model, by_people = vote_file(duels("x", "y", wins=2)), vote_file(duels("x", "y", ties=3))
    page.goto(f"{arena.url}/data")
    label = page.get_by_label("A model cast these votes")

    label.check()
    for path in (by_a_model, by_people):
        page.get_by_label("File, up to").set_input_files(path)
        page.get_by_role("button", name="Import", exact=True).dblclick()
        expect(page.get_by_role("heading", name=path.name)).to_be_visible()
        expect(label).not_to_be_checked()

    assert (board(arena)["votes"], board(arena, votes="model")["votes"]) == (3, 2)
    expect(page.locator("#past")).to_contain_text("2 votes, all model-labelled")
    assert not accessibility_faults(page)
    assert not scrolls_sideways(page)

    page.get_by_role("button", name=f"Undo {by_people.name}").click()
    page.get_by_role("button", name="Undo the import").dblclick()

    expect(page.locator("#undone")).to_have_text(f"Removed {by_people.name}, with 3 votes.")
    expect(page.get_by_role("heading", name=by_people.name)).to_have_count(0)
    expect(page.get_by_role("heading", name="Your imports")).to_be_focused()
    assert board(arena)["votes"] == 0


def test_a_restore_says_what_it_adds_and_asks(provider, serve, page, tmp_path):
    provider.script("kestrel")
    arena, backup = serve(), tmp_path / "backup.jsonl"
    turn = arena.answered_turn("kestrel", shared=True)
    backup.write_bytes(arena.get("/api/export").content)
    arena.delete(f"/api/arena/threads/{turn['threadId']}")
    page.goto(f"{arena.url}/data")
    page.get_by_label("File, up to").set_input_files(backup)

    for answer in ("Cancel", "Restore"):
        assert arena.get("/api/arena/threads").json() == []
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("This will add 0 votes, 1 thread and 0 suites.")
        assert not accessibility_faults(page)
        page.get_by_role("button", name=answer, exact=True).dblclick()
        expect(page.get_by_role("dialog")).to_have_count(0)

    expect(page.locator("#report .good")).to_contain_text("Imported 0 votes, 1 thread and 0 suites")
    assert arena.thread(turn)["shared"] is False
