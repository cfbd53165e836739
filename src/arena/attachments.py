"""Checks an image or a PDF on its way in. Its bytes say what it is, never its name or its stated type."""

import asyncio
import hashlib
from base64 import b64decode, b64encode
from collections import OrderedDict
from collections.abc import Sized
from functools import partial
from pathlib import PureWindowsPath

import filetype

from arena.core import Case, Document, Image
from arena.errors import InvalidInputError
from arena.pdfs import PdfSize, measure_pdf
from arena.uploads import read_upload_apart

MAX_ATTACHMENT_BYTES = 32_000_000
MAX_ATTACHMENTS = 100  # of one case
PDF = "application/pdf"
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MAX_NAME_CHARACTERS = 120
_MOST_REMEMBERED = 1000

# By a PDF's hash. The page sends each file twice, and a program sends it with every step of a conversation.
_measured = OrderedDict[bytes, PdfSize]()


def read_attachment(name: str, data: bytes) -> Image | Document:
    """Checks a file in this thread, which takes a moment for a PDF. A server uses `receive_attachment`."""
    found = _recognised(name, data)
    return found.with_(**measure_pdf(found.name, data)._asdict()) if isinstance(found, Document) else found


def read_data_url(name: str, url: str) -> Image | Document:
    return read_attachment(name, _decoded(name, url))


async def receive_attachment(name: str, data: bytes) -> Image | Document:
    """Checks a file that was sent to the server. A PDF is read in a process of its own."""
    found = await asyncio.to_thread(_recognised, name, data)
    if isinstance(found, Image):
        return found
    key = (await asyncio.to_thread(hashlib.sha256, data)).digest()
    size = _measured.get(key) or await read_upload_apart(
        found.name, len(data), partial(measure_pdf, found.name, data)
    )
    _measured[key] = size
    if len(_measured) > _MOST_REMEMBERED:
        _measured.popitem(last=False)
    return found.with_(**size._asdict())


async def receive_data_url(name: str, url: str) -> Image | Document:
    return await receive_attachment(name, await asyncio.to_thread(_decoded, name, url))


async def check_attachments(case: Case) -> Case:
    """Checks a case that was sent to the server. Each attachment gets its true type, and a PDF its size."""
    check_attachment_count(case.attachments)
    checked = iter([await _checked(given) for given in case.attachments])
    return case.map_attachments(lambda _: next(checked)) if case.attachments else case


def check_attachment_count(attachments: Sized) -> None:
    if len(attachments) > MAX_ATTACHMENTS:
        raise InvalidInputError(f"A request holds at most {MAX_ATTACHMENTS} images and PDFs.")


async def _checked(given: Image | Document) -> Image | Document:
    if given.url.startswith(("http://", "https://")):
        # Only the provider fetches it, so nobody has counted its pages.
        return given.with_(pages=None) if isinstance(given, Document) else given
    read = await receive_data_url(given.name if isinstance(given, Document) else "An image", given.url)
    return given.with_(url=read.url) if isinstance(given, Image) and isinstance(read, Image) else read


def _plain_name(name: str) -> str:
    printable = "".join(filter(str.isprintable, PureWindowsPath(name[-1000:]).name))
    return printable[-_MAX_NAME_CHARACTERS:] or "The file"


def _recognised(name: str, data: bytes) -> Image | Document:
    name = _plain_name(name)
    if len(data) > MAX_ATTACHMENT_BYTES:
        raise InvalidInputError(f"{name} is larger than {MAX_ATTACHMENT_BYTES // 1_000_000} MB.")
    media_type = filetype.guess_mime(data) if data else None
    if media_type not in (PDF, *IMAGE_TYPES):
        raise InvalidInputError(f"{name} is not a PNG, JPEG, GIF or WebP image, or a PDF.")
    url = f"data:{media_type};base64,{b64encode(data).decode()}"
    return Document(url, name) if media_type == PDF else Image(url)


def _decoded(name: str, url: str) -> bytes:
    header, _, encoded = url.partition(",")
    try:
        if not (header.startswith("data:") and header.endswith(";base64")):
            raise ValueError
        return b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise InvalidInputError(f"{_plain_name(name)} is not a data URL with valid base64.") from None
