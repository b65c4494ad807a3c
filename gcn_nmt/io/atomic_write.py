"""Write a file atomically: completely, or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path

_OUT_OF_SPACE_ERRNOS = (EDQUOT, EFBIG, ENOSPC)


@contextmanager
def write_atomically(path: Path, unique_suffix: str = "") -> Iterator[Path]:
    """Yield a temporary path, whose file replaces `path` if the block ends without an error.

    Args:
        path: The file to create or replace. A pipe or a device is yielded itself.
        unique_suffix: Part of the temporary file's name. Concurrent writers of one `path` must
            each pass a different value.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    temporary_path = Path(f"{path}{unique_suffix}.unfinished")
    try:
        temporary_path.write_bytes(b"")
        if path.exists():
            shutil.copymode(path, temporary_path)
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        # Report the path that the user specified. An error from `write` names no file.
        is_out_of_space = error.filename is None and error.errno in _OUT_OF_SPACE_ERRNOS
        if is_out_of_space or error.filename == str(temporary_path):
            error.filename = str(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)
