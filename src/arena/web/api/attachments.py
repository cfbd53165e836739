"""Images and PDFs: checking one before it is sent, and reading one that is stored."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from arena.attachments import IMAGE_TYPES, PDF, receive_attachment
from arena.core import Document, Image
from arena.pdfs import MAX_PDF_PAGES
from arena.web.api.base import Body, Id
from arena.web.context import CurrentWorkspace

router = APIRouter(prefix="/api/attachments", tags=["turns"])


class FileFacts(Body):
    """All that a file's price depends on."""

    kind: Literal["image", "pdf"]
    pages: int | None = Field(default=None, ge=1, le=MAX_PDF_PAGES)
    text_bytes: int | None = Field(default=0, ge=0, le=10**10, description="Null if it cannot be counted.")

    def as_stand_in(self) -> Image | Document:
        if self.kind == "image":
            return Image("data:image/png;base64,")
        return Document(f"data:{PDF};base64,", pages=self.pages, text_bytes=self.text_bytes)


@router.post("/checks")
async def check_file(request: Request, name: Annotated[str, Query(max_length=1000)] = "") -> FileFacts:
    """Says whether the file in the body can be attached to a turn. Stores nothing."""
    attachment = await receive_attachment(name, await request.body())
    if isinstance(attachment, Document):
        return FileFacts.model_construct(kind="pdf", pages=attachment.pages, text_bytes=attachment.text_bytes)
    return FileFacts(kind="image")


@router.get("/{digest}", response_class=Response)
async def get_file(digest: Id, request: Request, workspace: CurrentWorkspace) -> Response:
    """By the SHA-256 of its bytes, for those who may see a turn or a suite that holds it."""
    media_type, data = await workspace.attachments.read(request.state.viewer, digest)
    headers = {"content-security-policy": "sandbox; default-src 'none'"}
    if media_type in IMAGE_TYPES:
        return Response(data, media_type=media_type, headers=headers)
    # A PDF can hold scripts, and a restored backup can hold anything. Neither opens as a page of Arena's.
    headers["content-disposition"] = "attachment"
    return Response(
        data, media_type=PDF if media_type == PDF else "application/octet-stream", headers=headers
    )
