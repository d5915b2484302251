"""A temporary folder for caches, which no other user can read or plant files in."""

import os
import stat
import tempfile
from pathlib import Path


def private_folder() -> Path:
    """Create the folder if need be and return it. Raises OSError if it is not private."""
    folder = Path(tempfile.gettempdir(), f"braid-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)

    status = folder.lstat()  # not `stat`, which would follow another user's link
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    if not is_ours or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise PermissionError(f"other users can change {folder}")
    return folder
