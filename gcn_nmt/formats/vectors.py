"""Word vectors in the text format of GloVe, word2vec and fastText: a word, then its values."""

import logging
import re
from collections.abc import Container
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.text import read_lines

_HEADER = re.compile(r"\d{1,12} (\d{1,6})")  # the word count and the dimension; GloVe has none
_EXTRA_VALUE = re.compile(r" -?\d+(\.\d+)?(e[-+]?\d+)?$")
_REPLACEMENT_CHARACTER = "\ufffd"
_EXPECTED_FORMAT = "expected the text format of GloVe, word2vec or fastText (*.txt, *.vec)"
_REMEDIES_BY_SUFFIX = {
    ".bin": "convert the binary model to text",
    ".zip": "extract the archive",
}

logger = logging.getLogger(__name__)


def read_vectors(
    path: Path, requested_words: Container[str], frequent_word_count: int
) -> dict[str, NDArray[np.float32]]:
    """Return the vectors of some words in `path`. Of a repeated word, the first vector counts.

    Args:
        path: The file, compressed or not.
        requested_words: The words to read, wherever they occur in the file.
        frequent_word_count: This many words from the start of the file, which are its most
            frequent, are read too.
    """
    remedy = _REMEDIES_BY_SUFFIX.get(get_format_suffix(path))
    if remedy:
        raise InputError(f"{path} is not a text file; {_EXPECTED_FORMAT}, so {remedy}")
    vectors: dict[str, NDArray[np.float32]] = {}
    dimension = 0
    undecodable_count = 0
    # word2vec truncates long words at a byte limit, which can be inside a character.
    for line_number, raw_line in enumerate(read_lines(path, errors="replace"), 1):
        line = raw_line.replace("\t", " ").rstrip(" ")
        first_field = line[: line.find(" ")]
        if _REPLACEMENT_CHARACTER in first_field:
            undecodable_count += 1
            continue
        is_frequent = len(vectors) < frequent_word_count
        if not line or (vectors and not is_frequent and first_field not in requested_words):
            continue
        header = None if dimension else _HEADER.fullmatch(line)
        if header:
            dimension = int(header[1])
            continue
        dimension = dimension or line.count(" ")
        try:
            word, vector = _parse_row(line, dimension)
        except ValueError:
            raise InputError(
                f"{path}:{line_number}: the line is not a word and {dimension or 'its'} finite "
                f"values, separated by spaces; {_EXPECTED_FORMAT}"
            ) from None
        vectors.setdefault(word, vector)
    if not vectors:
        raise InputError(f"{path} contains no vectors; {_EXPECTED_FORMAT}")
    if undecodable_count:
        logger.warning("%s: skipped %d words that are not valid UTF-8", path, undecodable_count)
    return vectors


def _parse_row(line: str, dimension: int) -> tuple[str, NDArray[np.float32]]:
    """Return the word and the vector in `line`, or raise `ValueError`."""
    word, *values = line.rsplit(" ", dimension)  # a few of GloVe's words contain spaces
    vector = np.array(values, dtype=np.float32)
    if not 0 < len(values) == dimension or _EXTRA_VALUE.search(word):
        raise ValueError
    if not np.isfinite(vector).all():
        raise ValueError
    return word, vector
