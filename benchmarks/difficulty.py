"""How often `assess_prompt` and `task_kind` agree with labelled prompts, and how fast they are.

python -m benchmarks.difficulty [--tuning] [--misses] [--mt-bench FILE]
"""

import argparse
import csv
import json
import statistics
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

from arena.difficulty import assess_prompt, task_kind
from arena.difficulty.lexicon import length_in_words

BANDS = ("low", "medium", "high")
MT_BENCH_KINDS = {
    "coding": "code",
    "math": "maths",
    "writing": "writing",
    "roleplay": "writing",
    "reasoning": "analysis",
    "extraction": "extraction",
    "stem": "knowledge",
    "humanities": "knowledge",
}


def load(name):
    lines = (Path(__file__).parent / "data" / f"difficulty_{name}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def share(outcomes):
    outcomes = list(outcomes)
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / len(outcomes):.0%})"


def length_baseline(tuning):
    """The band by length alone, at the two cut points that do best on the tuning prompts."""
    lengths = [(length_in_words(row["prompt"]), row["band"]) for row in tuning]

    def band(length, cuts):
        return BANDS[sum(length >= cut for cut in cuts)]

    best = max(combinations(range(80), 2), key=lambda cuts: sum(band(n, cuts) == b for n, b in lengths))
    return lambda prompt: band(length_in_words(prompt), best)


def report_bands(name, rows, band_of):
    pairs = Counter((row["band"], band_of(row["prompt"])) for row in rows)
    print(f"{name}: {share(row['band'] == band_of(row['prompt']) for row in rows)}")
    for label, english in (("English", True), ("other languages", False)):
        part = [row for row in rows if (row["language"] == "en") == english]
        print(f"  {label}: {share(row['band'] == band_of(row['prompt']) for row in part)}")
    for label in BANDS:
        print(f"  labelled {label}: judged", ", ".join(f"{pairs[label, band]} {band}" for band in BANDS))


def report_misses(rows):
    for row in rows:
        judgement, kind = assess_prompt(row["prompt"]), task_kind(row["prompt"])
        if (judgement.band, kind) != (row["band"], row["kind"]):
            print(f"{row['band']} {row['kind']} -> {judgement.band} {kind}: {row['prompt'][:90]!r}")


def report_mt_bench(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = [(row["category"], task_kind(row["prompt"])) for row in csv.DictReader(file)]
    print(f"MT-Bench kinds: {share(MT_BENCH_KINDS[category] == kind for category, kind in rows)}")
    for category, expected in MT_BENCH_KINDS.items():
        print(f"  {category} as {expected}: {share(k == expected for c, k in rows if c == category)}")


def milliseconds(prompt):
    start = time.perf_counter()
    assess_prompt(prompt)
    return (time.perf_counter() - start) * 1000


def report_speed(rows):
    print(f"first call, which reads the cue files: {milliseconds('hello'):.1f} ms")
    print(f"median prompt: {statistics.median(milliseconds(row['prompt']) for row in rows):.2f} ms")
    units = ("word ", "a", "设计", "1.", "\n", ". ", '"', "SELECT ", " at x(", "ﷺ")
    slowest = max(milliseconds(unit * (10**6 // len(unit))) for unit in units)
    print(f"slowest of {len(units)} odd prompts of a million characters: {slowest:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="measure the tuning prompts instead")
    parser.add_argument("--misses", action="store_true", help="print each prompt that was misjudged")
    parser.add_argument("--mt-bench", type=Path, help="a CSV file with the columns category and prompt")
    options = parser.parse_args()
    rows = load("tuning" if options.tuning else "held_out")
    report_speed(rows)
    report_bands("rules", rows, lambda prompt: assess_prompt(prompt).band)
    report_bands("length alone", rows, length_baseline(load("tuning")))
    print(f"kinds: {share(task_kind(row['prompt']) == row['kind'] for row in rows)}")
    if options.misses:
        report_misses(rows)
    if options.mt_bench:
        report_mt_bench(options.mt_bench)


if __name__ == "__main__":
    main()
