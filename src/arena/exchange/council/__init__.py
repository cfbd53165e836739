"""The files of LLM Council Arena: reading a data folder, and adding Arena's votes to one."""

from arena.exchange.council.folder import add_rounds, has_rounds
from arena.exchange.council.reading import is_vote_record, read_folder, read_votes_file
from arena.exchange.council.records import holds_council_files, is_council_file

__all__ = [
    "add_rounds",
    "has_rounds",
    "holds_council_files",
    "is_council_file",
    "is_vote_record",
    "read_folder",
    "read_votes_file",
]
