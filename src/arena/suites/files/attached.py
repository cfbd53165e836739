"""The images and PDFs that a file holds or names."""

from pathlib import Path

from arena.attachments import read_attachment, read_data_url
from arena.core import Document, Image
from arena.errors import InvalidInputError
from arena.tabular import read_bytes


def attachment_at(
    place: str, name: str = "", *, is_image: bool, detail: str | None = None, folder: Path | None = None
) -> Image | Document:
    """`place` is a data URL, an address, or a path from `folder`."""
    if place.startswith(("http://", "https://")):
        if not is_image:
            raise InvalidInputError("a PDF at an address cannot be sent, since its cost is unknown")
        return Image(place, detail)
    if place.startswith("data:"):
        attachment = read_data_url(name or ("an image" if is_image else "document.pdf"), place)
    else:
        path = local_file(place, folder)
        attachment = read_attachment(path.name, read_bytes(path))
    return attachment.with_(detail=detail) if isinstance(attachment, Image) else attachment


def local_file(place: str, folder: Path | None) -> Path:
    if folder is None:
        raise InvalidInputError(
            f'"{place[:80]}" is a path, which an upload cannot read. '
            "Leave its column out, or add this file with the command arena suite add"
        )
    path = folder / place.removeprefix("file://")
    try:
        if path.is_file():
            return path
    except OSError:
        pass
    raise InvalidInputError(
        f'there is no file "{place[:80]}" in {folder}. '
        "To leave its column out, give --column file= or --column image="
    )
