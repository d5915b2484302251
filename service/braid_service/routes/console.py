"""The console's files, under a policy that lets them load nothing else."""

import re
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse

from braid.errors import NotFoundError
from braid_service.service import CurrentService

router = APIRouter(include_in_schema=False)

_CONSOLE_FOLDER = Path(__file__).parents[1] / "console"
_FILES = {
    path.relative_to(_CONSOLE_FOLDER).as_posix(): path
    for path in _CONSOLE_FOLDER.rglob("*")
    if path.is_file()
}
_RELATIVE_LINK = re.compile(r'(?<==")(?=console/|docs")')
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def page(service: CurrentService) -> Response:
    # Relative links would leave the prefix if the page were opened without a final slash.
    html = _RELATIVE_LINK.sub(f"{service.settings.root_path}/", _FILES["index.html"].read_text())
    return HTMLResponse(html, headers=_HEADERS)


@router.get("/console/{name:path}")
async def file(name: str) -> Response:
    if name not in _FILES:
        raise NotFoundError("path: the console has no such file")
    return FileResponse(_FILES[name], headers=_HEADERS)
