"""Warnings about parallel text that is valid input, but probably not what the user intended."""

import logging
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from math import ceil

from gcn_nmt.annotate.config import is_english
from gcn_nmt.formats.language import count_function_words
from gcn_nmt.formats.preprocessing_markers import warn_about_markers
from preprocess.overlap import warn_about_overlap
from preprocess.translation.corpus import Corpus

logger = logging.getLogger(__name__)

_LANGUAGE_SAMPLE_SIZE = 2000


def warn_about_text(corpora: Mapping[str, Sequence[Corpus]]) -> None:
    """Warn about preprocessed text, a wrong language, and overlap between the splits."""
    for corpus in dict.fromkeys(chain.from_iterable(corpora.values())):
        warn_about_markers(corpus.read_source_texts(), f"source lines in {corpus.files.source}")
        warn_about_markers(corpus.read_targets(), f"target lines in {corpus.files.target}")
        _warn_about_language(corpus)
    source_texts = {}
    for split, split_corpora in corpora.items():
        source_texts[split] = chain.from_iterable(map(Corpus.read_source_texts, split_corpora))
    warn_about_overlap(source_texts)


def _warn_about_language(corpus: Corpus) -> None:
    """Warn if the side whose language is specified as English seems not to be."""
    files = corpus.files
    step = ceil(corpus.pair_count / _LANGUAGE_SAMPLE_SIZE)
    if is_english(files.config.source_lang):
        side = f"source in {files.source}"
        english_lines = corpus.read_source_texts()
        other_lines = corpus.read_targets()
        remedy = "specify its language with -s, and a --parser for that language"
    elif is_english(files.config.target_lang):
        side = f"target in {files.target}"
        english_lines = corpus.read_targets()
        other_lines = corpus.read_source_texts()
        remedy = "specify its language with -t"
    else:
        return
    counts = count_function_words(islice(english_lines, 0, None, step))
    if not counts.is_foreign:
        return
    other_counts = count_function_words(islice(other_lines, 0, None, step))
    if other_counts.tested and not other_counts.is_foreign:
        remedy = "the other side seems to be English, so check whether the sides are swapped"
    logger.warning(f"the {side} is probably not English: {counts.describe()}; {remedy}")
