from tests.support.suites import SuiteApi
from tests.support.voting import board


def test_a_private_suites_name_is_nobody_elses_business(team):
    cleo = team.join("cleo", may_automate=True)
    hers = SuiteApi.made(cleo, 2, "Layoffs")
    reply = team.admin.post("/api/suites", json={"name": "layoffs", "text": "Hi", "onlyNew": True})
    by_id = team.admin.post("/api/suites", json={"name": hers.id, "text": "Hi"})

    assert (reply.status_code, reply.json()["suite"]["name"]) == (201, "layoffs")
    assert by_id.json()["suite"]["id"] != hers.id
    assert cleo.get(hers.address).json()["prompts"] == 2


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
