"""Learn a lexical shortlist from the co-occurrence counts of the training pairs.

A target token t is a translation of a source token s if P(t in the target | s in the source) is
among the highest for s. That probability is what a shortlist must cover, so it needs no word
alignment.
"""

__lazy_modules__ = ["fairseq.data.indexed_dataset", "scipy.sparse"]

from math import ceil

import numpy as np
from fairseq.data.indexed_dataset import MMapIndexedDataset
from scipy.sparse import csr_array

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.shortlist import NO_TOKEN, SHORTLIST_FILE_NAME, Shortlist

_FREQUENT_COUNT = 2048
_TRANSLATION_COUNT = 15
_MIN_PROBABILITY = 0.02
_MAX_SAMPLE_TOKENS = 25_000_000  # on the source side; bounds the time and the memory
_BLOCK_ROWS = 256  # source tokens whose counts are in memory at once


def write_shortlist(directory: DatasetDirectory) -> None:
    """Learn from the training split of `directory`, unless its vocabulary is too small to gain."""
    schema = directory.schema
    target_vocab_size = len(schema.target_tokenizer)
    if target_vocab_size < 2 * _FREQUENT_COUNT:
        return
    sources = MMapIndexedDataset(str(directory.get_token_prefix("train")))
    targets = MMapIndexedDataset(str(directory.get_token_prefix("train", side=1)))
    sample_step = ceil(sources.sizes.sum() / _MAX_SAMPLE_TOKENS)
    shortlist = learn_shortlist(
        _read_occurrences(sources, sample_step, len(schema.source_tokenizer)),
        _read_occurrences(targets, sample_step, target_vocab_size),
        schema.target_tokenizer.special_count,
        is_joint_vocabulary=schema.words is None,
    )
    (directory.path / SHORTLIST_FILE_NAME).write_bytes(shortlist.to_bytes())


def learn_shortlist(
    sources: "csr_array", targets: "csr_array", special_count: int, is_joint_vocabulary: bool
) -> Shortlist:
    """Return the shortlist of a parallel corpus.

    Args:
        sources: [pairs, source vocabulary], 1 where the pair's source has the token.
        targets: [pairs, target vocabulary], likewise.
        special_count: The target ids below this are always candidates.
        is_joint_vocabulary: Whether a source token is also a target token, and its own candidate.
    """
    target_counts = targets.sum(0)
    target_counts[:special_count] = np.inf
    ranked_ids = np.argsort(-target_counts, kind="stable")
    frequent_ids = np.sort(ranked_ids[:_FREQUENT_COUNT])
    rare_ids = ranked_ids[_FREQUENT_COUNT:]
    rare_targets = targets[:, rare_ids]
    pairs_by_token = sources.T.tocsr()
    source_vocab_size = sources.shape[1]

    blocks = []
    for start in range(0, source_vocab_size, _BLOCK_ROWS):
        pairs = pairs_by_token[start : start + _BLOCK_ROWS]
        probabilities = (pairs @ rare_targets).toarray() / pairs.sum(1).clip(min=1)[:, None]
        ranks = np.argpartition(-probabilities, _TRANSLATION_COUNT)[:, :_TRANSLATION_COUNT]
        is_likely = np.take_along_axis(probabilities, ranks, 1) >= _MIN_PROBABILITY
        blocks.append(np.where(is_likely, rare_ids[ranks], NO_TOKEN))
    translations = np.concatenate(blocks)
    if is_joint_vocabulary:
        copied_ids = np.arange(source_vocab_size)
        copied_ids[frequent_ids] = NO_TOKEN
        translations = np.column_stack([translations, copied_ids])
    return Shortlist(frequent_ids, translations)


def _read_occurrences(dataset: "MMapIndexedDataset", step: int, vocab_size: int) -> "csr_array":
    """Return [sentences, `vocab_size`] for every `step`-th sentence: 1 where it has the token."""
    sentences = [dataset[index].numpy().astype(np.int32) for index in range(0, len(dataset), step)]
    offsets = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
    values = np.ones(offsets[-1], np.float32)
    occurrences = csr_array(
        (values, np.concatenate(sentences), offsets), (len(sentences), vocab_size)
    )
    occurrences.sum_duplicates()
    occurrences.data[:] = 1
    return occurrences
