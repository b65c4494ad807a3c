"""Parses and roles that the user computed elsewhere, aligned with their text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gcn_nmt.annotate.config import AnnotatorConfig, is_annotation_file
from gcn_nmt.annotate.merging import ROLE_PARTS, merge_parse
from gcn_nmt.annotate.normalization import compose_sentence, compose_text
from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.compression import strip_compression_suffix
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.formats.sentences import read_numbered_sentences
from gcn_nmt.formats.spans import read_spans
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.sentence import ROLES, Sentence, is_blank, strip_whitespace
from gcn_nmt.graphs.spans import SpanFrames, convert_spans_to_arcs

_ALLENNLP_RECORD = re.compile(r'\s*\{.*"verbs"\s*:')
_MISMATCH_MESSAGE = (
    "the words do not match their line of the text; expected one record for each line, in order"
)


@dataclass(frozen=True)
class AnnotationFiles:
    """The annotation files of one text. They need no record for a blank line.

    Attributes:
        parses: The file of `--parser`, if that names a file.
        roles: The file of `--srl`, if that names a file.
    """

    parses: Path | None = None
    roles: Path | None = None

    @classmethod
    def from_config(cls, config: AnnotatorConfig, text_path: Path) -> Self:
        """Return the files in `config`. `{}` stands for `text_path` without a `.gz` or the like."""
        parses = _resolve_path(config.parser, text_path)
        roles = _resolve_path(config.srl, text_path)
        return cls(parses, roles)

    def attach_parses(self, lines: Iterable[Line]) -> Iterator[Line]:
        """Yield the input of an annotator: each of `lines`, or its parse if there is a file."""
        if self.parses is None:
            yield from lines
            return
        parses = read_numbered_sentences(self.parses)
        for line, line_number, parse in _pair_records(lines, parses, self.parses):
            if parse is None:
                yield line
            elif _get_characters(parse) != _get_characters(line):
                raise InputError(f"{self.parses}:{line_number}: {_MISMATCH_MESSAGE}")
            elif isinstance(line, str):
                yield replace(parse, text=line)
            else:
                yield merge_parse(line, parse)

    def attach_roles(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Yield `sentences`, the output of an annotator, with the roles of the file if any."""
        if self.roles is None:
            yield from sentences
            return
        records = _read_roles(self.roles)
        for sentence, line_number, record in _pair_records(sentences, records, self.roles):
            with add_error_location(self.roles, line_number):
                roles = _align_roles(record, sentence) if record else sentence.with_frames([])
            yield sentence.without(ROLE_PARTS).completed(roles)

    def validate(self, lines: Iterable[Line]) -> Iterator[Line]:
        """As `attach_parses`, and also check the file of roles, without running an annotator."""
        parsed_lines = self.attach_parses(lines)
        if self.roles is None:
            yield from parsed_lines
            return
        records = _read_roles(self.roles)
        for line, line_number, record in _pair_records(parsed_lines, records, self.roles):
            if record and _list_spellings(record).isdisjoint(_list_spellings(line)):
                raise InputError(f"{self.roles}:{line_number}: {_MISMATCH_MESSAGE}")
            yield line


def _resolve_path(name: str | None, text_path: Path) -> Path | None:
    if name is None or not is_annotation_file(name):
        return None
    return Path(name.replace("{}", str(strip_compression_suffix(text_path))))


def _read_roles(path: Path) -> Iterator[tuple[int, Sentence | SpanFrames]]:
    """Yield the line number and the record for each sentence, in AllenNLP's format or ours."""
    first_line = next(filter(str.strip, read_lines(path, MAX_RECORD_BYTES)), "")
    return read_spans(path) if _ALLENNLP_RECORD.match(first_line) else read_numbered_sentences(path)


def _align_roles(record: Sentence | SpanFrames, sentence: Sentence) -> Sentence:
    """Return a sentence that has the roles of `record` at the word indices of `sentence`."""
    if isinstance(record, Sentence):
        if ROLES not in record.graphs:
            return sentence.without(ROLE_PARTS)
        if record.words == sentence.words:
            return sentence.with_frames(record.frames)
        record = SpanFrames.from_sentence(record)
    composed_record = record._replace(words=tuple(map(compose_text, record.words)))
    return convert_spans_to_arcs(composed_record, compose_sentence(sentence))


def _pair_records[Text: Line, Record: Sentence | SpanFrames](
    lines: Iterable[Text], records: Iterable[tuple[int, Record]], path: Path
) -> Iterator[tuple[Text, int, Record | None]]:
    """Yield each of `lines`, its record's line number, and the record (None for a blank line).

    Args:
        lines: The text.
        records: The line numbers and records of an annotation file. Blank records are skipped.
        path: That file, for error messages.
    """
    nonblank_records = (
        (line_number, record)
        for line_number, record in records
        if not is_blank("".join(record.words))
    )
    record_line_number = 0
    for text_line_number, line in enumerate(lines, 1):
        if is_blank(_get_characters(line)):
            yield line, record_line_number, None
            continue
        numbered_record = next(nonblank_records, None)
        if numbered_record is None:
            raise InputError(
                f"{path}:{record_line_number}: no record follows for line {text_line_number:,} "
                "of the text; add one"
            )
        record_line_number, record = numbered_record
        yield line, record_line_number, record
    extra_record = next(nonblank_records, None)
    if extra_record:
        record_line_number, _ = extra_record
        raise InputError(
            f"{path}:{record_line_number}: the text has no line for this record; remove it"
        )


def _get_characters(line: Line | SpanFrames) -> str:
    """Return the surface text of `line` in NFC and without whitespace, for comparison."""
    tokens = [line] if isinstance(line, str) else line.tokens
    return compose_text(strip_whitespace(*tokens))


def _list_spellings(line: Line | SpanFrames) -> set[str]:
    """Return the characters of the tokens and of the words, which differ for "zum" / "zu dem"."""
    words = [line] if isinstance(line, str) else line.words
    return {_get_characters(line), _get_characters("".join(words))}
