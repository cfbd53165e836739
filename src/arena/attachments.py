"""Checks an image or a PDF on its way in. Its bytes say what it is, never its name or its stated type."""

import logging
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sized
from io import BytesIO
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

import filetype

from arena.core import Case, Document, Image
from arena.errors import InvalidInputError

if TYPE_CHECKING:
    from pypdf import PageObject

MAX_ATTACHMENT_BYTES = 32_000_000
MAX_ATTACHMENTS = 100  # of one case
MAX_PDF_PAGES = 1000
PDF = "application/pdf"
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MAX_NAME_CHARACTERS = 120
_MOST_EXTRACTED_BYTES = 1_000_000
_MORE_THAN_ANY_CONTEXT = 50_000_000

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it warns of every flaw that it reads past


def read_attachment(name: str, data: bytes) -> Image | Document:
    """A large PDF takes a moment, so call this off the event loop."""
    name = _plain_name(name)
    if len(data) > MAX_ATTACHMENT_BYTES:
        raise InvalidInputError(f"{name} is larger than {MAX_ATTACHMENT_BYTES // 1_000_000} MB.")
    media_type = filetype.guess_mime(data) if data else None
    if media_type not in (PDF, *IMAGE_TYPES):
        raise InvalidInputError(f"{name} is not a PNG, JPEG, GIF or WebP image, or a PDF.")
    url = f"data:{media_type};base64,{b64encode(data).decode()}"
    return Document(url, name, *_measure_pdf(name, data)) if media_type == PDF else Image(url)


def read_data_url(name: str, url: str) -> Image | Document:
    header, _, encoded = url.partition(",")
    try:
        if not (header.startswith("data:") and header.endswith(";base64")):
            raise ValueError
        data = b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise InvalidInputError(f"{_plain_name(name)} is not a data URL with valid base64.") from None
    return read_attachment(name, data)


def check_attachments(case: Case) -> Case:
    """For a case from outside. Each attachment gets its true type, and a PDF its count of pages."""
    check_attachment_count(case.attachments)
    return case.map_attachments(_checked) if case.attachments else case


def check_attachment_count(attachments: Sized) -> None:
    if len(attachments) > MAX_ATTACHMENTS:
        raise InvalidInputError(f"A request holds at most {MAX_ATTACHMENTS} images and PDFs.")


def _checked(given: Image | Document) -> Image | Document:
    if given.url.startswith(("http://", "https://")):
        # Only the provider fetches it, so nobody has counted its pages.
        return given.with_(pages=None) if isinstance(given, Document) else given
    read = read_data_url(given.name if isinstance(given, Document) else "An image", given.url)
    return given.with_(url=read.url) if isinstance(given, Image) and isinstance(read, Image) else read


def _plain_name(name: str) -> str:
    printable = "".join(filter(str.isprintable, PureWindowsPath(name[-1000:]).name))
    return printable[-_MAX_NAME_CHARACTERS:] or "The file"


def _measure_pdf(name: str, data: bytes) -> tuple[int, int]:
    """Its pages, and the bytes of its text. A provider bills both, and the file's size bounds neither."""
    from pypdf import PdfReader  # slow to import, and most commands meet no PDF

    try:
        reader = PdfReader(BytesIO(data))
        is_locked = reader.is_encrypted
        pages = 0 if is_locked else len(reader.pages)
        text_bytes = _text_bytes(reader.pages) if 0 < pages <= MAX_PDF_PAGES else 0
    except Exception:  # noqa: BLE001 - a broken file can raise anything from inside the parser
        is_locked, pages = b"/Encrypt" in data, 0
    if is_locked:
        raise InvalidInputError(f"{name} is encrypted. Print it to a new PDF, and attach that.")
    if not pages:
        raise InvalidInputError(f"{name} is damaged: its pages cannot be read.")
    if pages > MAX_PDF_PAGES:
        raise InvalidInputError(f"{name} has {pages:,} pages. A PDF may have {MAX_PDF_PAGES:,}.")
    return pages, text_bytes


def _text_bytes(pages: Iterable["PageObject"]) -> int:
    """Extracting is slow. In a long file, the later pages count with all of their drawing instructions."""
    total = drawn = 0
    for page in pages:
        contents = page.get_contents()
        size = 0 if contents is None else len(contents.get_data())
        drawn += size
        total += size if drawn > _MOST_EXTRACTED_BYTES else len(page.extract_text().encode(errors="replace"))
        if total > _MORE_THAN_ANY_CONTEXT:
            break
    return total
