"""Import and export, and their page."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import Field

from arena.errors import ForbiddenError, StorageError
from arena.exchange import COUNCIL_HOLDS, Format, PastImport
from arena.store import now
from arena.web.api.base import Id, Json
from arena.web.context import CurrentWorkspace, UserId, page
from arena.web.guards import IMPORT_PATH, MAX_IMPORT_BYTES

router = APIRouter(tags=["import and export"])

ANY_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"format": "binary"}}}}
_DOWNLOADS = {
    "jsonl": ("arena-backup-{day}.jsonl", "application/jsonl"),
    "csv": ("arena-votes-{day}.csv", "text/csv"),
    "council": ("arena-council-{day}.zip", "application/zip"),
}


async def _scratch_folder() -> AsyncIterator[Path]:
    """Removed once the reply has been sent."""
    folder = TemporaryDirectory(prefix="arena-")
    try:
        yield Path(folder.name)
    except OSError as error:
        raise StorageError(f"The server cannot keep the file: {error.strerror}.") from error
    finally:
        await asyncio.to_thread(folder.cleanup)


Scratch = Annotated[Path, Depends(_scratch_folder)]


class ImportedJson(Json):
    is_preview: bool = Field(description="Nothing was stored: the figures are what a restore would add.")
    imported: int = Field(description="Votes.")
    threads: int
    suites: int
    skipped: int
    updated: int = Field(description="Skipped votes that a mapping, a label or their answers changed.")
    reasons: dict[str, int] = Field(description="How many were skipped, by reason.")
    report: list[str] = Field(description="The same in sentences.")
    id: str | None = Field(description="By which it can be undone. None if there is nothing to undo.")


class PastImportJson(Json):
    id: str
    name: str
    imported_at: datetime
    votes: int = Field(description="That it added.")
    model_labelled: int = Field(description="Of those.")
    relabelled: int = Field(description="Earlier votes that it marked as model-labelled.")
    description: str

    @classmethod
    def of(cls, past: PastImport, description: str) -> "PastImportJson":
        return cls(**vars(past), description=description)


@router.get("/data", include_in_schema=False)
async def data_page(request: Request, workspace: CurrentWorkspace, user_id: UserId) -> HTMLResponse:
    has_rounds = await workspace.has_council_rounds(user_id if workspace.settings.is_team else None)
    return page(
        request, "data.html", max_bytes=MAX_IMPORT_BYTES, has_rounds=has_rounds, council_holds=COUNCIL_HOLDS
    )


@router.post(IMPORT_PATH, openapi_extra={"requestBody": ANY_FILE})
async def import_file(
    request: Request,
    workspace: CurrentWorkspace,
    user_id: UserId,
    scratch: Scratch,
    mappings: Annotated[list[str] | None, Query(alias="map", description="NAME=MODEL")] = None,
    columns: Annotated[list[str] | None, Query(alias="column", description="ROLE=NAME")] = None,
    model_labelled: Annotated[bool, Query(alias="modelLabelled")] = False,
    name: Annotated[str, Query(description="The file's name, which tells small files apart.")] = "",
    preview_backup: Annotated[
        bool, Query(alias="previewBackup", description="If it is a backup, only say what it would add.")
    ] = False,
) -> ImportedJson:
    """The body is the file itself; a Council folder goes as a zip file. It stores all or nothing."""
    path = scratch / "the file"
    with path.open("wb") as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
    report = await workspace.importer.run(
        path,
        name=name,
        user_id=user_id,
        mappings=mappings or (),
        columns=columns or (),
        model_labelled=model_labelled,
        preview_backup=preview_backup,
    )
    return ImportedJson(
        is_preview=report.is_preview,
        imported=report.imported,
        threads=report.threads,
        suites=report.suites,
        skipped=report.skipped,
        updated=report.updated,
        reasons=report.counts,
        report=report.lines(),
        id=report.import_id,
    )


@router.get("/api/imports")
async def list_imports(workspace: CurrentWorkspace) -> list[PastImportJson]:
    """Newest first."""
    return [PastImportJson.of(past, past.in_words) for past in await workspace.importer.past()]


@router.delete("/api/imports/{import_id}")
async def remove_import(import_id: Id, workspace: CurrentWorkspace) -> PastImportJson:
    """Deletes the votes and threads that it added, and takes off a label that it put on earlier votes.

    409 if one of its threads has been continued here.
    """
    past = await workspace.importer.remove(import_id)
    return PastImportJson.of(past, past.removal)


@router.get("/api/export", response_class=FileResponse)
async def export_file(
    request: Request,
    workspace: CurrentWorkspace,
    user_id: UserId,
    scratch: Scratch,
    wanted: Annotated[Format, Query(alias="format")] = "jsonl",
) -> FileResponse:
    """`jsonl` is a backup. It names the contestants of hidden turns and of suites' answers, so the caller's
    later votes on those are not blind. `council` comes as a zip file, with a note in it if no vote fits.

    A team server gives only the caller's own votes, and no backup (403).
    """
    path = scratch / "export"
    if wanted == "jsonl" and not workspace.settings.is_team:
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise ForbiddenError("Another site may not ask for a backup. Take it on the Data page.")
        exported = await workspace.back_up_for(user_id, path)
    else:
        exported = await workspace.export(path, wanted, user_id if workspace.settings.is_team else None)
    if exported.left_out and not exported.votes:
        path.mkdir(exist_ok=True)
        (path / "README.txt").write_text(f"This export is empty. {COUNCIL_HOLDS}\n")
    if wanted == "council":
        path = Path(await asyncio.to_thread(shutil.make_archive, str(path), "zip", path))
    name, media_type = _DOWNLOADS[wanted]
    return FileResponse(path, media_type=media_type, filename=name.format(day=now().date()))
