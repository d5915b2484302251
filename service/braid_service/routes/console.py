"""The console's files, under a policy that lets them load nothing else."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from braid.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_CONSOLE_FOLDER = Path(__file__).parents[1] / "console"
_FILES = {
    path.relative_to(_CONSOLE_FOLDER).as_posix(): path
    for path in _CONSOLE_FOLDER.rglob("*")
    if path.is_file()
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def page() -> Response:
    return await file("index.html")


@router.get("/console/{name:path}")
async def file(name: str) -> Response:
    if name not in _FILES:
        raise NotFoundError("path: the console has no such file")
    return FileResponse(_FILES[name], headers=_HEADERS)
