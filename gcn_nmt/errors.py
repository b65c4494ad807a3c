"""The one exception for an error that the user can correct."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Invalid input or options. The message is one line that names the cause and the remedy."""


@contextmanager
def add_error_location(source: object, line: int, example: str = "") -> Iterator[None]:
    """Prefix the message of an `InputError` that is raised in the context with its location.

    Args:
        source: The file, or a name for the input.
        line: The line number, from 1.
        example: The id of the example, if it has one.
    """
    try:
        yield
    except InputError as error:
        example_id = " ".join(example.split())
        example_prefix = f"example {example_id}: " if example else ""
        raise InputError(f"{source}:{line}: {example_prefix}{error}") from None


def format_error_message(error: BaseException) -> str | None:
    """Return the line that a command prints for `error`, or None if it needs a traceback."""
    if isinstance(error, KeyboardInterrupt):
        return "gcn-nmt: interrupted"
    if isinstance(error, OSError) and error.strerror:
        file_prefix = f"{error.filename}: " if error.filename else ""
        return f"gcn-nmt: error: {file_prefix}{error.strerror}"
    if isinstance(error, InputError | OSError):
        return f"gcn-nmt: error: {error}"
    return None
