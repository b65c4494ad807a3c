"""Protection of a command's inputs from its own output."""

from collections.abc import Iterable
from pathlib import Path

from gcn_nmt.errors import InputError


def require_distinct_output(output: Path | None, inputs: Iterable[Path | None], flag: str) -> None:
    """Raise `InputError` if `output` is the same regular file as one of `inputs`.

    Files are compared by identity, so symbolic and hard links are detected.

    Args:
        output: The file to write, or None for standard output.
        inputs: The files that the command reads. None and missing files are skipped.
        flag: The option that names `output`, for the error message.
    """
    if output is None or not output.is_file():
        return
    for path in inputs:
        if path is not None and path.exists() and path.samefile(output):
            raise InputError(
                f"{flag} {output} is the same file as the input {path}; specify another file"
            )
