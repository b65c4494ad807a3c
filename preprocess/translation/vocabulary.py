"""The subwords, whole words and tag labels of translation data, learned from its training set."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import ceil

from gcn_nmt.data.directory import LARGE_CORPUS_PAIR_COUNT
from gcn_nmt.data.graph_store import MAX_LABELS
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import FRAME, TOKEN
from gcn_nmt.tasks.translation import SPEC
from gcn_nmt.tokenizers.base import SubwordTokenizer
from gcn_nmt.tokenizers.sentencepiece import SentencePieceTokenizer
from gcn_nmt.tokenizers.word_level import select_frequent_words
from preprocess.translation.config import TranslationDataConfig
from preprocess.translation.corpus import AnnotatedCorpus

STRUCTURAL_TAGS = frozenset({FRAME, TOKEN})
"""These tags mark predicates and surface tokens, and are not stored."""

_MAX_SAMPLE_PAIRS = 250_000
_MIN_TAG_COUNTS = {"lemma": 2}  # rarer lemmas train the embedding of the unknown label
# The word vocabulary is as in the code of Bastings et al. (2017).
_MIN_WORD_COUNT = 3
_MAX_WORD_VOCAB_SIZE = 50_000

_VOCAB_SIZE = 8_000
_LARGE_CORPUS_VOCAB_SIZE = 16_000
_SMALL_CORPUS = 25_000  # pairs
_SMALL_CORPUS_EXPONENT = 0.75
_MIN_MERGE_COUNT = 50
_RESERVED_TOKEN_COUNT = 4 + 256  # the special tokens, and one token for each byte


def learn_schema(
    corpora: Sequence[AnnotatedCorpus],
    config: TranslationDataConfig,
    tokenizer: SubwordTokenizer | None,
) -> Schema:
    """Return a schema with the vocabularies and tags of `corpora`, and without graphs.

    Args:
        corpora: The training set. Subwords and tag labels are learned from a bounded sample.
        config: Its `source_units`, `vocab_size` and languages are used.
        tokenizer: The subwords to reuse, or None to learn them.
    """
    pair_count = sum(annotated.corpus.pair_count for annotated in corpora)
    step = ceil(pair_count / _MAX_SAMPLE_PAIRS)
    is_joint_vocabulary = config.source_units == "pieces"
    lines = []
    label_counts = defaultdict[str, Counter[str]](Counter)
    for annotated in corpora:
        for source in annotated.sample_sources(step):
            if is_joint_vocabulary and source.words:
                lines.append(" ".join(source.words))
            for name, values in source.tags.items():
                label_counts[name].update(values)
        lines.extend(filter(None, islice(annotated.corpus.read_targets(), 0, None, step)))

    if tokenizer is None:
        if not lines:
            raise InputError(f"{corpora[0].corpus.files.target} has only empty lines")
        vocab_size = config.vocab_size or compute_default_vocab_size(pair_count, lines)
        tokenizer = SentencePieceTokenizer.train(lines, vocab_size)
    words = None
    if not is_joint_vocabulary:
        words = select_frequent_words(_read_words(corpora), _MIN_WORD_COUNT, _MAX_WORD_VOCAB_SIZE)
    return Schema(
        SPEC.name,
        tokenizer.model,
        graphs={},
        tags=_select_tag_labels(label_counts),
        languages=list(config.languages),
        words=words,
    )


def compute_default_vocab_size(pair_count: int, lines: Sequence[str]) -> int:
    """Return a number of subwords of which few are too rare in the training set to be learned.

    Args:
        pair_count: The number of training pairs.
        lines: The text from which the subwords are learned. Each character needs a token.
    """
    if pair_count >= LARGE_CORPUS_PAIR_COUNT:
        return _LARGE_CORPUS_VOCAB_SIZE
    if pair_count >= _SMALL_CORPUS:
        return _VOCAB_SIZE
    merge_count = round(_VOCAB_SIZE * (pair_count / _SMALL_CORPUS) ** _SMALL_CORPUS_EXPONENT)
    character_count = len(set[str]().union(*lines))
    vocab_size = _RESERVED_TOKEN_COUNT + character_count + max(merge_count, _MIN_MERGE_COUNT)
    return min(vocab_size, _VOCAB_SIZE)


def _select_tag_labels(label_counts: Mapping[str, Counter[str]]) -> dict[str, list[str]]:
    """Return up to `MAX_LABELS` labels for each tag, most frequent first."""
    labels = {}
    for name in sorted(label_counts.keys() - STRUCTURAL_TAGS):
        counts = label_counts[name]
        del counts[""]  # an absent value is the unknown label
        min_count = _MIN_TAG_COUNTS.get(name, 1)
        most_frequent = counts.most_common(MAX_LABELS)
        labels[name] = [label for label, count in most_frequent if count >= min_count]
    return labels


def _read_words(corpora: Sequence[AnnotatedCorpus]) -> Iterator[str]:
    for annotated in corpora:
        for source in annotated.sample_sources(step=1):
            yield from source.words
