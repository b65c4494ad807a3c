"""`fairseq-interactive` ends a line at a lone carriage return, and keeps a byte order mark."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path

from fairseq_cli import interactive

from gcn_nmt.formats.text import read_text


def patch_buffered_read() -> None:
    """Read the input of `fairseq-interactive` as every gcn-nmt command reads text."""

    def buffered_read(input_name: str, buffer_size: int) -> Iterator[list[str]]:
        return map(list, batched(read_text(Path(input_name)), buffer_size))

    interactive.buffered_read = buffered_read
