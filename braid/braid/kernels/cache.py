"""numba's cache of compiled kernels, made safe to keep across upgrades and crashes.

numba checks only the file that defines a kernel, although the machine code also holds the kernels
that it calls and the constants that it reads. It also fails on a damaged file, and when it finds no
folder to write in. This module rests on numba's internals, so pyproject.toml bounds its version.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching

from braid.private_folder import private_folder

log = logging.getLogger(__name__)

_KERNELS_FOLDER = Path(__file__).parent
_CORE_IMPORT = re.compile(rb"^from braid\.(\w+) import", re.MULTILINE)


def cache_for(function: Callable[..., Any]) -> Any:
    """Return the cache for a kernel, which keeps nothing if there is no folder to write in."""
    try:
        return _KernelCache(function)
    except RuntimeError:
        _warn_once("no folder can be written")
        return caching.NullCache()


@cache
def _source_digest() -> bytes:
    """Return a hash of every kernel's source, and of the modules of `braid` that they import."""
    sources = [path.read_bytes() for path in sorted(_KERNELS_FOLDER.rglob("*.py"))]

    imported = {name.decode() for source in sources for name in _CORE_IMPORT.findall(source)}
    modules = sorted(_KERNELS_FOLDER.parent.glob("*.py"))
    sources += [path.read_bytes() for path in modules if path.stem in imported]
    return hashlib.sha256(b"\0".join(sources)).digest()


@cache
def _warn_once(cause: str) -> None:
    log.warning(
        "Compiled kernels cannot be cached (%s), so each process compiles them again. "
        "Set NUMBA_CACHE_DIR to a writable folder.",
        cause,
    )


class _TemporaryLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort, where the installation and the home folder are both read-only."""

    def get_cache_path(self) -> str:
        return str(private_folder() / self.get_suitable_cache_subpath(self._py_file))


class _CacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
        _TemporaryLocator,
    )


class _CacheFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A kernel's index and compiled code. Whatever cannot be read counts as not cached.

    numba writes the index before the code and reuses file names, so after a crash or a race the
    index can point at other code. Each file of code therefore says what it was compiled from.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (_source_digest(), key, data))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            digest, saved_key, data = super().load(key)
            if digest == _source_digest() and saved_key == key:
                return data
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, _source_digest())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError as error:  # such as a full disk, which need not stop the kernel
            _warn_once(error.strerror)
