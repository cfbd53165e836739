"""Import and export: vote files, LLM Council Arena's files, Open WebUI's feedback, and backups."""

from arena.exchange.backup import unrevealed_answers
from arena.exchange.exporting import COUNCIL_HOLDS, Exported, Format, export, has_council_rounds
from arena.exchange.importing import Importer
from arena.exchange.imports import PastImport
from arena.exchange.incoming import ImportReport
from arena.exchange.json_logs import keep_json_logs

__all__ = [
    "COUNCIL_HOLDS",
    "Exported",
    "Format",
    "ImportReport",
    "Importer",
    "PastImport",
    "export",
    "has_council_rounds",
    "keep_json_logs",
    "unrevealed_answers",
]
