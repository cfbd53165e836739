import pytest

from arena.cli.app import run_command
from tests.support.shared import shared_path
from tests.support.voting import command, duels, vote_file


def test_a_file_gives_a_board_and_nothing_is_stored(tmp_path):
    file = vote_file(duels("heron", "kestrel", 50, 2, 5))

    shown = command("leaderboard", "--from", file, "--json")

    assert (shown["best"], shown["good_enough"]) == ("heron", ["heron"])
    expected = {"model": "heron", "wins": 50, "ties": 2, "losses": 5, "firsts": 50, "appearances": 57}
    assert shown["models"][0].items() >= expected.items()
    assert command("verdict", "heron", "kestrel", "--from", file, "--json")["verdict"] == "no"
    assert command("verdict", "kestrel", "Heron", "--from", file, "--json")["verdict"] == "yes"
    assert not (tmp_path / "home").exists()


def test_a_file_is_not_mixed_with_stored_votes(each_engine):
    command("import", vote_file(duels("a", "b", 2)))

    assert command("leaderboard", "--from", vote_file(duels("c", "d", 1)), "--json")["votes"] == 1
    assert command("leaderboard", "--json")["votes"] == 2


def test_a_model_labelled_file_is_called_so():
    file = vote_file(duels("a", "b", 2))

    assert command("leaderboard", "--from", file, "--model-labelled").startswith("Model-labelled: ")
    assert (
        "model-labelled" in command("verdict", "a", "b", "--from", file, "--model-labelled").splitlines()[0]
    )


def test_an_empty_board_names_the_flag_that_finds_the_votes():
    command("import", vote_file(duels("a", "b", 2)), "--model-labelled")

    for arguments in (["leaderboard"], ["verdict", "a", "b"]):
        assert "To see 2 model-labelled votes, use --votes model." in command(*arguments)


def test_the_terminal_shows_counts_and_the_prompts_that_were_lost():
    command(
        "import", vote_file([("[red]a\x1b[2J", "b", "model_a", "Why\nso?"), ("b", "c", "model_a", "How?")])
    )

    table = command("leaderboard")

    assert "[red]a" in table
    assert "\x1b" not in table
    assert "50% (1/2)" in table
    assert "Prompts where it lost:\n- How?" in command("verdict", "b", "c")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["verdict", "heron", "kestrl"], "Did you mean kestrel?"),
        (["verdict", "heron", "kestrel", "--margin", "nan"], "margin"),
        (["leaderboard", "--from", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_exits_with_2(capsys, arguments, cause):
    command("import", vote_file(duels("heron", "kestrel", 1)))

    with pytest.raises(SystemExit) as stopped:
        run_command(arguments)

    assert stopped.value.code == 2
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_the_two_human_files_give_an_answer_for_each_group():
    for name in ("mtbench", "llmfao"):
        command("import", shared_path(f"votes/{name}_human_votes.csv"))

    shown = command("leaderboard", "--json")

    crowd, experts = shown["groups"]
    assert (shown["best"], len(shown["models"])) == (None, 65)
    assert (crowd["votes"], crowd["prompts"], crowd["ratings"][0]["model"]) == (8931, 13, "GPT 4")
    assert (experts["votes"], experts["prompts"], experts["good_enough"]) == (3355, 80, ["gpt-4"])
