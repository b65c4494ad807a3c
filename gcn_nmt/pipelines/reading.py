"""A pipeline's input, read so that an invalid record does not discard the records before it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, tee
from pathlib import Path

from gcn_nmt.errors import InputError
from gcn_nmt.formats.detection import guess_format
from gcn_nmt.formats.raw_text import FIRST_BUFFER_WORDS, Line, buffer_lines, read_raw_lines
from gcn_nmt.formats.sentences import read_numbered_sentences


def read_source(
    path: Path, source_format: str | None = None, pretokenized: bool = False
) -> Iterator[Line]:
    """Return the records of `path`: strings for raw text, and sentences otherwise.

    Args:
        path: A file, a pipe or `STANDARD_INPUT`.
        source_format: `text`, `conllu`, `conll2009`, `jsonl` or `penman`. By default, it is
            detected.
        pretokenized: Split text into words at spaces only.
    """
    file_format = source_format or guess_format(path)
    if file_format == "text":
        return read_raw_lines(path, pretokenized, is_format_guessed=not source_format)
    numbered_sentences = read_numbered_sentences(path, file_format, streaming=not path.is_file())
    return (sentence for _, sentence in numbered_sentences)


def map_buffers[T](
    convert: Callable[[list[Line]], list[T]], lines: Iterable[Line]
) -> Iterator[list[T]]:
    """Group `lines` into buffers, and yield the result of `convert` for each buffer.

    If reading or converting a line raises `InputError`, the results of all earlier lines are
    yielded first.

    Args:
        convert: Returns one result for each line. It may be called twice on a line.
        lines: The input. The first buffer is small, so that the first result comes quickly.
    """
    return _convert_buffers(convert, buffer_lines(lines, FIRST_BUFFER_WORDS))


def map_record_buffers[Record, T](
    convert: Callable[[list[Record]], list[T]],
    records: Iterable[Record],
    get_line: Callable[[Record], Line],
) -> Iterator[list[T]]:
    """Like `map_buffers`, for `records` whose size is that of the result of `get_line`."""
    buffered_records, sized_records = tee(records)
    line_buffers = buffer_lines(map(get_line, sized_records), FIRST_BUFFER_WORDS)
    buffers = (list(islice(buffered_records, len(lines))) for lines in line_buffers)
    return _convert_buffers(convert, buffers)


def _convert_buffers[Record, T](
    convert: Callable[[list[Record]], list[T]], buffers: Iterable[list[Record]]
) -> Iterator[list[T]]:
    for buffer in buffers:
        try:
            results = convert(buffer)
        except InputError:
            yield from _convert_until_error(convert, buffer)
        else:
            yield results


def _convert_until_error[Record, T](
    convert: Callable[[list[Record]], list[T]], buffer: list[Record]
) -> Iterator[list[T]]:
    """Convert one line at a time, to find the first invalid line of `buffer`."""
    results = []
    try:
        for line in buffer:
            results += convert([line])
    except InputError:
        if results:
            yield results
        raise
    yield results
