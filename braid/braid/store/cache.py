"""Downloaded snapshots, named by checksum, so that a machine's workers all map one copy."""

import hashlib
import os
import stat
import tempfile
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from braid.errors import UnavailableError

GRACE_SECONDS = 60  # long enough to open a file; once mapped, it outlives its name
_SUFFIX = ".braid-snapshot"


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self._chosen = folder

    def find(self, checksum: str) -> Path | None:
        """The file with this SHA-256, if there is an intact one."""
        with self._folder() as folder, suppress(FileNotFoundError):
            path = _path(folder, checksum)
            with path.open("rb") as file:
                intact = hashlib.file_digest(file, "sha256").hexdigest() == checksum
            if intact:
                os.utime(path)
                return path
            path.unlink()
        return None

    def add(self, checksum: str, chunks: Iterable[bytes]) -> Path | None:
        """Write the file, unless the chunks do not match the checksum."""
        digest = hashlib.sha256()
        with self._folder() as folder:
            descriptor, name = tempfile.mkstemp(_SUFFIX, dir=folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    for chunk in chunks:
                        digest.update(chunk)
                        file.write(chunk)
                if digest.hexdigest() != checksum:
                    return None
                path = _path(folder, checksum)
                return path if path.exists() else Path(name).replace(path)
            finally:
                Path(name).unlink(missing_ok=True)

    def prune(self, kept: Container[str]) -> None:
        """Remove the files that nobody has asked for lately, but those with a `kept` checksum."""
        with self._folder() as folder:
            for path in folder.glob(f"*{_SUFFIX}"):
                with suppress(FileNotFoundError):
                    if path.stem not in kept and path.stat().st_mtime < time.time() - GRACE_SECONDS:
                        path.unlink()

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        try:
            folder = self._chosen or Path(tempfile.gettempdir(), f"braid-{os.getuid()}")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._chosen and not _is_private(folder):
                raise PermissionError(f"other users can change {folder}")
            yield folder
        except OSError as error:
            raise UnavailableError(
                f"snapshots cannot be cached: {error}; BRAID_CACHE_DIR chooses another folder"
            ) from None


def _path(folder: Path, checksum: str) -> Path:
    return folder / Path(checksum + _SUFFIX).name


def _is_private(folder: Path) -> bool:
    status = folder.lstat()
    return (
        stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o77
    )
