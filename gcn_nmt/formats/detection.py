"""Determine the format of a file of sentences from its name and its first lines."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.tables import (
    DELIMITER_NAMES,
    SAMPLE_LINE_COUNT,
    find_conll_delimiter,
    find_table_delimiter,
)
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines

logger = logging.getLogger(__name__)

_FORMATS_BY_SUFFIX = {
    ".conll": "conllu",
    ".conllu": "conllu",
    ".conllup": "conllu",
    ".conll09": "conll2009",
    ".conll2009": "conll2009",
    ".jsonl": "jsonl",
}
_PENMAN_SUFFIXES = (".amr", ".penman")  # read only, so no output format has these names
_TABLE_SUFFIXES = (".csv", ".tsv")
_JSON_SENTENCE = re.compile(r'\s*\{\s*".*words"\s*:\s*\[')
_JSON_START = re.compile(r'\[?\s*\{\s*"[^"]{1,100}"\s*:|\[?\s*\{$|\[$')
_CONLLU_PLUS_HEADER = re.compile(r"#\s*global\.columns\s*=")
_PENMAN_METADATA = re.compile(r"#\s*::(?:id|snt|tok)\s")
_CONLLU_COMMENT = re.compile(r"#\s*(?:new(?:doc|par)\b|[\w.:]+\s*=)")
_COMMENT_START = re.compile(r'"?#')
_MAX_INSPECTED_LINES = 200
_EXTRACT_COLUMN = "expected one sentence per line, so extract one column"
_FORCE_TEXT = "specify --source-format text if it is running text"


def get_format_from_name(path: Path) -> str:
    """Return the format that the suffix of `path` names: conllu, conll2009, jsonl or else text."""
    return _FORMATS_BY_SUFFIX.get(get_format_suffix(path), "text")


def guess_format(path: Path) -> str:
    """Return the format of `path` by its name, or else by its first line that is no comment.

    CoNLL-2009 files, for example, are named `*.txt`. A pipe is not read, and counts as text.
    """
    if get_format_suffix(path) in _PENMAN_SUFFIXES:
        return "penman"
    format = get_format_from_name(path)
    if format != "text" or not path.is_file():
        return format
    for line in islice(read_lines(path, MAX_RECORD_BYTES), _MAX_INSPECTED_LINES):
        annotation_format = _detect_annotation_format(line)
        if annotation_format:
            return annotation_format
        if line.strip() and not line.startswith("#"):
            break
    return "text"


def reject_tables(lines: Iterable[str], path: Path) -> Iterator[str]:
    """Yield `lines`, but raise `InputError` if they start like a table or annotated sentences.

    The start of a regular file is checked before any line is yielded. A pipe is checked as its
    lines arrive, because its writer may be waiting for the result of the previous line. Only
    initial lines such as `# sent_id = 1` are withheld, until it is known what follows them.

    Args:
        lines: The stripped lines of a file that is expected to contain running text.
        path: That file, for error messages.
    """
    remaining_lines = iter(lines)
    is_regular_file = path.is_file()
    withheld_lines: list[str] = []
    sample: list[str] = []
    for line_number in range(1, _MAX_INSPECTED_LINES + 1):
        try:
            line = next(remaining_lines, None)
        except InputError:  # the lines before an unreadable one are still valid input
            yield from withheld_lines
            raise
        if line is None:
            break
        _reject_annotated_line(line, f"{path}:{line_number}", has_title=bool(sample))
        if not sample and _JSON_START.match(line):
            raise InputError(
                f'{path}:{line_number}: found JSON; expected text, or one object with "words" on '
                f"each line, so extract the text, or {_FORCE_TEXT}"
            )
        withheld_lines.append(line)
        if not is_regular_file and (sample or not _CONLLU_COMMENT.match(line)):
            yield from withheld_lines
            withheld_lines.clear()
        if line and not _COMMENT_START.match(line):
            sample.append(line)
        if len(sample) == SAMPLE_LINE_COUNT:
            break
    _reject_table(sample, path)
    yield from withheld_lines
    yield from remaining_lines


def require_single_column(lines: Iterable[str], path: Path) -> None:
    """Raise `InputError` if the stripped `lines` of `path` are a table, or warn if they may be one.

    This is for commands without `--source-format`, which could not override a wrong refusal.
    """
    delimiter = _find_delimiter(list(islice(filter(None, lines), SAMPLE_LINE_COUNT)), path)
    if delimiter is None:
        return
    table = f"a {DELIMITER_NAMES[delimiter]}-separated table"
    if delimiter == "\t" or get_format_suffix(path) in _TABLE_SUFFIXES:
        raise InputError(f"{path} is {table}; {_EXTRACT_COLUMN}")
    logger.warning(f"{path} seems to be {table}; {_EXTRACT_COLUMN}")


def _detect_annotation_format(line: str) -> str | None:
    """Return `conllu`, `jsonl` or `penman` if a file in that format can start with `line`."""
    if _CONLLU_PLUS_HEADER.match(line) or find_conll_delimiter(line) == "\t":
        return "conllu"
    if _PENMAN_METADATA.match(line):
        return "penman"
    return "jsonl" if _JSON_SENTENCE.match(line) else None


def _reject_annotated_line(line: str, location: str, has_title: bool) -> None:
    format = _detect_annotation_format(line)
    if format and has_title:
        raise InputError(
            f"{location}: found annotated sentences ({format}) below other text; "
            f"remove the title lines above them, or {_FORCE_TEXT}"
        )
    if format:
        raise InputError(f"{location}: found annotated sentences; specify --source-format {format}")
    delimiter = find_conll_delimiter(line)
    if delimiter:
        raise InputError(
            f"{location}: found a {DELIMITER_NAMES[delimiter]}-separated CoNLL row; "
            f"save the table with TABs between its columns, or {_FORCE_TEXT}"
        )


def _find_delimiter(sample: Sequence[str], path: Path) -> str | None:
    """Return the delimiter of `path`, which starts with the lines `sample`, if it is a table."""
    suffix = get_format_suffix(path)
    delimiter = find_table_delimiter(sample, min_row_count=1 if suffix in _TABLE_SUFFIXES else 2)
    # Even a CSV file of one column has quotes or a header that are not part of the text.
    return delimiter or ("," if suffix == ".csv" else None)


def _reject_table(sample: Sequence[str], path: Path) -> None:
    delimiter = _find_delimiter(sample, path)
    if delimiter:
        raise InputError(
            f"{path} is a {DELIMITER_NAMES[delimiter]}-separated table, such as a bitext; "
            f"{_EXTRACT_COLUMN}, or {_FORCE_TEXT}"
        )
