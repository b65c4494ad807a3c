"""Select the format of the annotator's output file, and write it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from gcn_nmt.annotate.normalization import compose_sentence
from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.detection import get_format_from_name
from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.graphs.sentence import Sentence

_DEFAULT_FORMAT = "conllu"
_CONLLU_FORMATS = ("conllu", "propositions")
# These suffixes admit a further format, besides any that `get_format_from_name` returns.
_ALTERNATIVE_FORMATS = {
    ".conll": ("conll2009", "propositions"),
    ".conllu": ("propositions",),
    ".conllup": ("propositions",),
    ".json": ("jsonl",),
    ".ndjson": ("jsonl",),
}
OUTPUT_SUFFIXES = (*_ALTERNATIVE_FORMATS, ".conll09", ".conll2009", ".jsonl", ".tsv")
"""The suffixes that suit annotated sentences, among those that name a file format."""


def select_output_format(path: Path | None, requested_format: str | None) -> str:
    """Return the format to write, or raise `InputError` if the name of `path` contradicts it.

    Args:
        path: The output file, or None for standard output.
        requested_format: The value of `--format`. By default the name decides, or else CoNLL-U.
    """
    if path is None:
        return requested_format or _DEFAULT_FORMAT
    suffix = get_format_suffix(path)
    named_format = get_format_from_name(path)
    allowed_formats = [] if named_format == "text" else [named_format]
    allowed_formats += _ALTERNATIVE_FORMATS.get(suffix, ())
    if not allowed_formats:
        return requested_format or _DEFAULT_FORMAT
    if requested_format not in (None, *allowed_formats):
        raise InputError(
            f"-o {path} names the format {allowed_formats[0]}, but --format is {requested_format}; "
            "change one of them"
        )
    return requested_format or allowed_formats[0]


def write_annotations(sentences: Iterable[Sentence], file: TextIO, format: str) -> None:
    """Write `sentences` to `file` in `format`. CoNLL-U is converted to NFC, which UD requires."""
    if format in _CONLLU_FORMATS:
        sentences = map(compose_sentence, sentences)
    write_sentences(sentences, file, format)
