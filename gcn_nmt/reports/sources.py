"""The source sentences that a comparison's HTML page draws."""

__lazy_modules__ = ["gcn_nmt.annotate.annotator"]

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import NONE, AnnotatorConfig
from gcn_nmt.formats.detection import require_single_column
from gcn_nmt.formats.raw_text import read_raw_lines, split_words
from gcn_nmt.formats.sentences import guess_format, read_sentences
from gcn_nmt.graphs.sentence import Sentence


def read_sources(path: Path) -> list[Sentence]:
    """Read annotated sentences, or read and tokenize raw text."""
    file_format = guess_format(path)
    if file_format != "text":
        return list(read_sentences(path, file_format))
    lines = read_raw_lines(path)
    sentences = [split_words(line) if isinstance(line, str) else line for line in lines]
    require_single_column((sentence.text or "" for sentence in sentences), path)
    return sentences


def add_missing_trees(
    sources: Sequence[Sentence | None], config: AnnotatorConfig
) -> list[Sentence | None]:
    """Parse those of `sources` that have no graph. Their words stay, since spans index them."""
    sentences = [replace(source, text=None) for source in sources if source]
    parsed_sentences = iter(add_missing_graphs(sentences, replace(config, srl=NONE)))
    return [source and next(parsed_sentences) for source in sources]


def add_missing_graphs(sentences: Sequence[Sentence], config: AnnotatorConfig) -> list[Sentence]:
    """Annotate those of `sentences` that have no graph, unless `config` selects no parser."""
    if config.parser == NONE or all(sentence.graphs for sentence in sentences):
        return list(sentences)
    # Raw text is passed as text, so that the annotator uses its own tokenizer.
    lines = [sentence if sentence.graphs else sentence.text or sentence for sentence in sentences]
    return Annotator(config).annotate_unannotated(lines)
