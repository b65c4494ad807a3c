"""Read and write annotated sentences in any supported format."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from gcn_nmt.errors import add_error_location
from gcn_nmt.formats import conll2009, conllu, jsonl, propositions
from gcn_nmt.formats.conll_block import parse_blocks
from gcn_nmt.formats.detection import get_format_from_name, guess_format
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.sentence import Sentence

__all__ = [
    "WRITERS",
    "get_format_from_name",
    "guess_format",
    "read_numbered_sentences",
    "read_sentences",
    "write_sentences",
]

WRITERS = {
    "conllu": conllu.format_sentence,
    "conll2009": conll2009.format_sentence,
    "jsonl": jsonl.format_sentence,
    "propositions": propositions.format_sentence,
}
_MAX_ROW_BYTES = 1_000_000
_LOOKAHEAD_BLOCK_COUNT = 200


def read_sentences(
    path: Path | str, format: str | None = None, gold: bool = False
) -> Iterator[Sentence]:
    """Yield the sentences of CoNLL-U, CoNLL-2009, Universal Propositions, JSON Lines or PENMAN.

    Args:
        path: The file, compressed or not.
        format: "jsonl", "penman" or a CoNLL format. By default it is guessed. The CoNLL formats
            are always distinguished by their columns.
        gold: Read the gold columns of CoNLL-2009 instead of the predicted ones.
    """
    return (sentence for _, sentence in read_numbered_sentences(Path(path), format, gold))


def read_numbered_sentences(
    path: Path,
    format: str | None = None,
    gold: bool = False,
    preloaded_lines: list[str] | None = None,
    streaming: bool = False,
) -> Iterator[tuple[int, Sentence]]:
    """Yield the line number of each sentence's first word, and the sentence.

    Args:
        path: As for `read_sentences`.
        format: As for `read_sentences`.
        gold: As for `read_sentences`.
        preloaded_lines: The lines of `path`, if the caller has already read them.
        streaming: Yield each sentence without reading ahead, as an interactive pipe requires.
    """
    format = format or guess_format(path)
    max_bytes = MAX_RECORD_BYTES if format == "jsonl" else _MAX_ROW_BYTES
    lines = read_lines(path, max_bytes) if preloaded_lines is None else preloaded_lines
    if format == "jsonl":
        yield from _parse_jsonl(lines, path)
    elif format == "penman":
        from gcn_nmt.formats import penman_graphs  # only this format needs the penman library

        yield from penman_graphs.parse_sentences(lines, path)
    else:
        yield from _parse_conll(lines, path, gold, streaming)


def write_sentences(sentences: Iterable[Sentence], file: TextIO, format: str = "conllu") -> None:
    """Write `sentences` to `file` in `format`, a key of `WRITERS`, and flush after each."""
    format_sentence = WRITERS[format]
    for sentence_number, sentence in enumerate(sentences, 1):
        with add_error_location("output record", sentence_number):
            file.write(format_sentence(sentence, sentence_number))
        file.flush()


def _parse_jsonl(lines: Iterable[str], path: Path) -> Iterator[tuple[int, Sentence]]:
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            with add_error_location(path, line_number):
                sentence = jsonl.parse_sentence(line)
            yield line_number, sentence


def _parse_conll(
    lines: Iterable[str], path: Path, gold: bool, streaming: bool
) -> Iterator[tuple[int, Sentence]]:
    # Outside English, a Universal Propositions sentence without predicates is also valid CoNLL-U,
    # so only the other sentences of the file show that its roles were annotated.
    blocks = parse_blocks(lines, path)
    first_blocks = [] if streaming else list(islice(blocks, _LOOKAHEAD_BLOCK_COUNT))
    is_propositions_file = any(map(propositions.matches_block, first_blocks))
    for block in chain(first_blocks, blocks):
        if conll2009.matches_block(block):
            sentence = conll2009.parse_sentence(block, gold)
        elif propositions.matches_block(block) or (is_propositions_file and not block.layout):
            sentence = propositions.parse_sentence(block)
        else:
            sentence = conllu.parse_sentence(block)
        yield block.line_numbers[0], sentence
