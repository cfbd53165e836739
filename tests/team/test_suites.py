from tests.support.client import Client
from tests.support.suites import SuiteApi
from tests.support.voting import board, command


def test_a_private_suites_name_is_nobody_elses_business(team):
    cleo = team.join("cleo", may_automate=True)
    hers = SuiteApi.made(cleo, 2, "Layoffs")
    reply = team.admin.post("/api/suites", json={"name": "layoffs", "text": "Hi", "onlyNew": True})
    by_id = team.admin.post("/api/suites", json={"name": hers.id, "text": "Hi"})

    assert (reply.status_code, reply.json()["suite"]["name"]) == (201, "layoffs")
    assert by_id.json()["suite"]["id"] != hers.id
    assert cleo.get(hers.address).json()["prompts"] == 2


def test_a_suites_categories_are_for_those_who_may_read_it(team):
    cleo = team.join("cleo", may_automate=True)
    file = {"name": "a.csv", "text": "prompt,category\nWho goes?,Layoffs\n"}
    suite = SuiteApi(cleo, cleo.post("/api/suites", json={"name": "HR", "file": file}).json()["suite"]["id"])
    suite.run("kestrel", "heron")
    suite.vote_for("Light", 1)
    suite.sitting("/end")

    def knows_of_it(member):
        is_listed = "layoffs" in member.get("/leaderboard").text.lower()
        assert member.get("/api/leaderboard?task=layoffs").json()["votes"] == is_listed
        assert board(member)["votes"] == 1
        return is_listed

    assert [knows_of_it(each) for each in (cleo, team.ann, team.admin)] == [True, False, False]
    for is_open in (True, False):
        cleo.patch(suite.address, json={"openToTeam": is_open})
        assert knows_of_it(team.ann) == is_open
    cleo.delete(suite.address)
    assert not knows_of_it(team.ann)


def test_suites_that_someone_has_kept_are_theirs_alone(team):
    command("suite", "add", "Before", "--starter")
    assert [suite["name"] for suite in team.admin.get("/api/suites").json()] == ["Before"]

    token = command("users", "add", "me", "--admin", "--keep-threads", "--json")["token"]
    with Client(team.url, headers={"authorization": f"Bearer {token}"}) as me:
        after = SuiteApi.made(me, 1, "After")
        assert len(me.get("/api/suites").json()) == 2

    assert team.admin.get("/api/suites").json() == []
    assert team.admin.delete(after.address).status_code == 404
    assert SuiteApi.made(team.admin, 1, "After").id != after.id
    command("users", "remove", "me")
    assert team.admin.get(after.address).status_code == 404


def test_an_open_suite_can_be_closed_whatever_became_of_its_owner_and_its_votes_count(team):
    cleo = team.join("cleo", may_automate=True)
    first, second = (SuiteApi.made(cleo, 2, name) for name in ("One", "Two"))
    second.run("kestrel", "heron")
    for suite in (first, second):
        cleo.patch(suite.address, json={"openToTeam": True})
    SuiteApi(team.ann, second.id).vote_for("Light", 2)

    def change(client, suite, is_open):
        return client.patch(suite.address, json={"openToTeam": is_open}).status_code

    assert team.admin.put(
        f"/api/people/{cleo.id}/rights", json={"isAdmin": False, "mayAutomate": False}
    ).is_success
    assert (change(team.ann, first, False), change(cleo, first, False), change(cleo, first, True)) == (
        403,
        204,
        403,
    )
    assert team.admin.delete(f"/api/people/{cleo.id}").is_success
    assert change(team.admin, second, False) == 204
    assert team.ann.get("/api/suites").json() == []
    assert board(team.ann)["votes"] == 2
