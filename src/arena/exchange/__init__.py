"""Import and export: vote files, LLM Council Arena's files, Open WebUI's feedback, and backups."""

from arena.exchange.exporting import Exported, Format, export
from arena.exchange.importing import Importer
from arena.exchange.incoming import ImportReport
from arena.exchange.json_logs import keep_json_logs

__all__ = ["Exported", "Format", "ImportReport", "Importer", "export", "keep_json_logs"]
