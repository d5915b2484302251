"""Downloaded snapshots, named by checksum, so that a machine's workers all map one copy."""

import hashlib
import os
import tempfile
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from braid.errors import UnavailableError
from braid.private_folder import private_folder

GRACE_SECONDS = 60  # This is long enough to open a file. Once mapped, it outlives its name.
_SUFFIX = ".braid-snapshot"


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self._configured_folder = folder

    def find(self, checksum: str) -> Path | None:
        """Return the file with this SHA-256 if it is intact, and remove it if it is not."""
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
        """Write the chunks to a file and return it, or None if they do not match the checksum."""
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
        """Remove the files that nobody has used lately, except those with a `kept` checksum."""
        cutoff = time.time() - GRACE_SECONDS
        with self._folder() as folder:
            for path in folder.glob(f"*{_SUFFIX}"):
                with suppress(FileNotFoundError):
                    if path.stem not in kept and path.stat().st_mtime < cutoff:
                        path.unlink()

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        """Create the folder, and turn any failure to use it into an UnavailableError."""
        try:
            folder = self._configured_folder or private_folder()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield folder
        except OSError as error:
            raise UnavailableError(
                f"snapshots cannot be cached: {error}; BRAID_CACHE_DIR chooses another folder"
            ) from None


def _path(folder: Path, checksum: str) -> Path:
    return folder / Path(checksum + _SUFFIX).name
