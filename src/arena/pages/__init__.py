"""What people see in a browser: templates, styles and scripts, and the report that needs no server."""

from arena.pages.report import price_points, render_report, report_name, results_context
from arena.pages.templating import ASSET_TYPES, asset_files, templates

__all__ = [
    "ASSET_TYPES",
    "asset_files",
    "price_points",
    "render_report",
    "report_name",
    "results_context",
    "templates",
]
