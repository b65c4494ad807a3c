"""The vocabulary and initial embeddings of a model whose data directory contains words."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.vectors import read_vectors
from gcn_nmt.models.backbones.pretrained import PretrainedWeights, load_hugging_face_encoder
from gcn_nmt.tokenizers.word_level import WordLevelTokenizer, select_frequent_words

logger = logging.getLogger(__name__)

_FREQUENT_VECTOR_COUNT = 50_000  # a checkpoint also keeps these vectors, for new text
_MIN_COVERAGE = 0.02  # of the training words; less means that the file is the wrong one


def build_vocabulary(
    schema: Schema,
    special_words: Sequence[str],
    training_words: Sequence[str],
    all_words: set[str],
    vectors: str,
    pretrained: str,
) -> tuple[Schema, PretrainedWeights]:
    """Return `schema` with a vocabulary, and the initial weights of the backbone.

    Args:
        schema: That of the data directory.
        special_words: Words that the task inserts, such as entity markers.
        training_words: The running words of the training set.
        all_words: The words whose vectors to keep. Nothing is learned about those that training
            lacks, so this may cover the test set; it only avoids storing the whole file.
        vectors: The path of static word vectors, or "".
        pretrained: A Hugging Face encoder, or "". With neither, embeddings start at random.
    """
    if vectors and pretrained:
        raise InputError("--pretrained has its own embeddings; remove --vectors")
    if pretrained:
        tokenizer, weights = load_hugging_face_encoder(pretrained)
        return replace(schema, segmenter=tokenizer.model), weights
    words = [*special_words, *select_frequent_words(training_words, min_count=1)]
    if not vectors:
        return replace(schema, words=list(dict.fromkeys(words))), PretrainedWeights()
    requested_words = all_words | {word.lower() for word in all_words}
    word_vectors = read_vectors(Path(vectors), requested_words, _FREQUENT_VECTOR_COUNT)
    _check_coverage(training_words, word_vectors, vectors)
    words = list(dict.fromkeys([*words, *word_vectors]))
    return replace(schema, words=words), _build_vector_table(words, word_vectors)


def _check_coverage(words: Sequence[str], vectors: Mapping[str, Any], path: str) -> None:
    """Log the fraction of `words` that have a vector. Punctuation matches in any language."""
    alphabetic_words = [word for word in words if any(map(str.isalpha, word))] or words
    covered_count = sum(word in vectors or word.lower() in vectors for word in alphabetic_words)
    coverage = covered_count / max(len(alphabetic_words), 1)
    message = f"--vectors {path} covers {coverage:.1%} of the running words in the training set"
    if coverage < _MIN_COVERAGE:
        raise InputError(f"{message}; specify vectors for the language of the data")
    logger.log(logging.WARNING if coverage < 0.5 else logging.INFO, message)


def _build_vector_table(words: Sequence[str], vectors: Mapping[str, Any]) -> PretrainedWeights:
    """Return a row for each token, scaled to about unit norm.

    A word without a vector takes that of its lower case, or else a random one.
    """
    known_vectors = torch.from_numpy(np.stack(list(vectors.values())))
    known_vectors /= known_vectors.square().sum(1).mean().sqrt().clamp(min=1e-9)
    embed_dim = known_vectors.shape[1]
    special_count = WordLevelTokenizer.special_count
    table = torch.randn(special_count + len(words), embed_dim) * embed_dim**-0.5
    vector_rows = {word: row for row, word in enumerate(vectors)}
    rows = torch.tensor(
        [vector_rows.get(word, vector_rows.get(word.lower(), -1)) for word in words]
    )
    has_vector = rows >= 0
    table[special_count:][has_vector] = known_vectors[rows[has_vector]]
    options = {"static_vectors": True, "encoder_embed_dim": embed_dim}
    return PretrainedWeights({"vectors": table}, options)
