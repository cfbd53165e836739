"""Serves styles, scripts and fonts."""

import gzip
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from arena.pages import ASSET_TYPES, asset_files

router = APIRouter(include_in_schema=False)


@router.get("/static/{fingerprint}/{name:path}")
def asset(name: str, request: Request) -> Response:
    path = asset_files().get(name)
    if path is None:
        raise HTTPException(404)
    headers = {"cache-control": "public, max-age=31536000, immutable", "vary": "accept-encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(
            _compressed(path), 200, headers | {"content-encoding": "gzip"}, ASSET_TYPES[path.suffix]
        )
    return Response(path.read_bytes(), 200, headers, ASSET_TYPES[path.suffix])


@cache
def _compressed(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), compresslevel=6)
