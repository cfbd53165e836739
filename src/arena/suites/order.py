"""The one random order of a suite's cases, which runs, judges and reviews all follow."""

import hashlib


def place_in_order(suite_id: str, case_key: str) -> bytes:
    """A key to sort by. The suite's id is its seed: random, stored, and kept by backups."""
    return hashlib.sha256(f"{suite_id} {case_key}".encode()).digest()
