"""Names the file when a library cannot read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def naming_damage(path: Path, problem: str) -> Iterator[None]:
    """Libraries raise errors of every kind on a damaged file, and few of them say which file it was."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(f"{path} {problem} ({error}). Save or copy it again.") from error
