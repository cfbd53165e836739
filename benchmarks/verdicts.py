"""How many votes a decision takes, and how often it is wrong: python -m benchmarks.verdicts

Simulated voters call 31% of the differing cases a tie. The rule looks after every vote.
"""

import numpy as np

from arena.ranking.betting import SKIPPED, first_crossing, more_cases, share_needed
from arena.ranking.pass_rates import PairedPasses

NEEDED = share_needed(50)


def decisions(share, same=0.0, ties=0.31, skips=0.0, cases=2000, runs=4000):
    """Gives each run's answer and the votes that people cast. `share` is the true one, over all cases."""
    rng = np.random.default_rng(0)
    wins = (share - same / 2) / (1 - same) - ties / 2
    answers, votes = [], []
    for _ in range(runs):
        differs = rng.random(cases) >= same
        voted = rng.choice([1, 0.5, 0], cases, p=[wins, ties, 1 - wins - ties])
        voted[(voted == 0) & (rng.random(cases) < skips)] = SKIPPED
        answer, counted = first_crossing(np.where(differs, voted, 0.5), NEEDED)
        answers.append(answer)
        votes.append(differs[:counted].sum())
    return np.array(answers), np.array(votes)


def wrong_yes_by_checks(cases, differing, runs=20_000):
    counts = np.random.default_rng(0).multinomial(
        cases, [(differing - 0.05) / 2, (differing + 0.05) / 2, 1 - differing], runs
    )
    return np.mean([PairedPasses(cases, gained, lost).answer(0.05) == "yes" for gained, lost, _ in counts])


def main():
    for same, goal in ((0, 210), (0.5, None), (0.7, 25)):
        median = np.median(decisions(0.5, same)[1])
        print(f"equal, the same on {same:.0%}: a median of {median:.0f} votes", f"(goal {goal})" * bool(goal))
    print(f"forecast before any vote: {more_cases(np.zeros(0), NEEDED)} votes")
    for name, options in {
        "at the margin": {"share": NEEDED},
        "at the margin, the same on 70%": {"share": NEEDED, "same": 0.7},
        "at the margin, a fifth of the losses skipped": {"share": NEEDED, "skips": 0.2},
        "the same on 70%, loses 90% of the rest": {"share": 0.38, "same": 0.7, "ties": 0},
    }.items():
        answers, _ = decisions(**options)
        print(f"{name}: yes {np.mean(answers == 'yes'):.2%}, no {np.mean(answers == 'no'):.2%}")
    for cases in (20, 100, 1000):
        worst = max(wrong_yes_by_checks(cases, differing) for differing in (0.05, 0.1, 0.2, 0.4))
        print(f"checks on {cases} cases, at the margin: yes in at most {worst:.1%}")


if __name__ == "__main__":
    main()
