"""An answer's Markdown as safe HTML: whole, or in patches while it streams."""

from arena.rendering.cases import render_attachments, render_case, render_output, render_pair
from arena.rendering.live import LiveRenderer, Patch
from arena.rendering.markdown import render

__all__ = [
    "LiveRenderer",
    "Patch",
    "render",
    "render_attachments",
    "render_case",
    "render_output",
    "render_pair",
]
