"""Exclusive use of a directory by one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gcn_nmt.errors import InputError

LOCK_FILE_NAME = ".gcn-nmt.lock"


@contextmanager
def lock_directory(directory: Path, flag: str) -> Iterator[None]:
    """Create `directory`, and hold its lock or raise `InputError` without waiting.

    The operating system releases the lock when the process ends, even if it is killed.

    Args:
        directory: The directory that the caller writes.
        flag: The option that names `directory`, for the error message.
    """
    directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(directory / LOCK_FILE_NAME, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{flag} {directory} is locked by another process; "
            f"wait for it to exit, or specify another {flag}"
        ) from None
    try:
        yield
    finally:
        lock.release()
