"""Agreement with other libraries on real votes: python -m benchmarks.ratings_reference"""

import argparse
import csv
from pathlib import Path

from arena.ranking import Pairs, PlacedAnswer, RankedVote, fit
from benchmarks.ratings_simulation import VOTE_FILES, read_votes

DATASETS = ("mtbench_human_votes", "llmfao_human_votes")
NO_PRIOR = 1000.0
PRIOR_SDS = {
    "choix_bt_prior_sd1.5": 1.5,
    "choix_bt": NO_PRIOR,
    "arena_rank_bt": NO_PRIOR,
    "evalica_bt": NO_PRIOR,
}


def reference(folder: Path, dataset: str, method: str) -> dict[str, dict[str, str]]:
    with (folder / "reference_ratings.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return {row["model"]: row for row in rows if (row["dataset"], row["method"]) == (dataset, method)}


def largest_difference(folder: Path, dataset: str, method: str) -> float:
    votes = [
        RankedVote(
            [PlacedAnswer(a, int(winner == "model_b")), PlacedAnswer(b, int(winner == "model_a"))], prompt
        )
        for a, b, winner, prompt in read_votes(folder / f"{dataset}.csv")
    ]
    ours = {row.model: row.rating for row in fit(Pairs.from_votes(votes), prior_sd=PRIOR_SDS[method]).ratings}
    theirs = reference(folder, dataset, method)
    return max(abs(ours[model] - float(theirs[model]["rating"])) for model in ours.keys() | theirs.keys())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--votes", type=Path, default=VOTE_FILES, help="folder of votes and reference ratings"
    )
    folder = parser.parse_args().votes
    for dataset in DATASETS:
        for method in PRIOR_SDS:
            print(f"{dataset:22}{method:24}{largest_difference(folder, dataset, method):.4f} points at most")


if __name__ == "__main__":
    main()
