"""What people see in a browser: templates, styles and scripts, and the report that needs no server."""

from arena.pages.report import findings_context, price_points, render_report, report_name
from arena.pages.templating import ASSET_TYPES, asset_files, templates

__all__ = [
    "ASSET_TYPES",
    "asset_files",
    "findings_context",
    "price_points",
    "render_report",
    "report_name",
    "templates",
]
