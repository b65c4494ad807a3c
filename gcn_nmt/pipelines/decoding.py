"""Sentence splitting, chunking and beam search, shared by our commands and fairseq's.

A line is split into sentences before annotation, and an encoded sentence that is longer than any
training source is split into chunks. A model would omit part of its input in either case.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.chunking import compute_chunk_spans, map_flattened
from gcn_nmt.annotate.segmentation import get_line_text, split_record
from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.examples import Example
from gcn_nmt.data.inference import run_batched
from gcn_nmt.data.shortlist import Shortlist
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.models.decoders.base import TranslationModel
from gcn_nmt.models.generation import BeamSearchConfig, Hypothesis, run_beam_search
from gcn_nmt.models.head import ExampleEncoder
from gcn_nmt.runtime.precision import Precision, prefer_int8
from gcn_nmt.tokenizers.base import NO_WORD, Encoding, FairseqTokenizer

# Sentence-aligned corpora have a few sources with several sentences, too few to learn from.
_MIN_MULTI_SENTENCE_FRACTION = 0.25
_MIN_CHUNK_LIMIT = 64  # tokens; splitting a shorter sentence would lose more than it gains
_MIN_PRETRAINED_CHUNK_LIMIT = 256  # such a model has seen longer sources than its fine-tuning data
_MAX_BEAM_TOKENS = {"cpu": 20_000, "cuda": 40_000}  # source tokens in a batch times the beam size

type SearchResults = list[list[Hypothesis]]
"""For each source, its hypotheses, best first."""
type Search = Callable[[list[Example]], SearchResults]


def split_lines(
    lines: Sequence[Line],
    annotator: Annotator,
    metadata: CheckpointMetadata,
    split_sentences: bool | None = None,
) -> list[list[Line]]:
    """Return the sentences of each of `lines`. A blank or one-sentence line is returned whole.

    Args:
        lines: Raw text, or sentences with fixed words. Arcs between two sentences are dropped.
        annotator: Finds the sentence boundaries.
        metadata: Describes the model's training data.
        split_sentences: If false, every line is returned whole. None is true unless many training
            sources had several sentences.
    """
    if split_sentences is None:
        split_sentences = metadata.multi_sentence_fraction < _MIN_MULTI_SENTENCE_FRACTION
    if not split_sentences:
        return [[line] for line in lines]
    texts_by_line = annotator.split_sentences([get_line_text(line) for line in lines])
    line_sentences: list[list[Line]] = []
    for line, sentence_texts in zip(lines, texts_by_line, strict=True):
        if len(sentence_texts) < 2:
            line_sentences.append([line])
        elif isinstance(line, str):
            line_sentences.append(list(sentence_texts))
        else:
            line_sentences.append(list(split_record(line, sentence_texts)))
    return line_sentences


def search_examples(
    models: Sequence[TranslationModel],
    encoder: ExampleEncoder,
    examples: Sequence[Example],
    config: BeamSearchConfig,
    precision: Precision,
    shortlist: Shortlist | None = None,
) -> SearchResults:
    """Run beam search with the ensemble `models` on `examples`, in batches of similar length."""

    def search_batch(batch: Batch, _indices: list[int]) -> SearchResults:
        return run_beam_search(models, batch, config, shortlist=shortlist)

    device = next(models[0].parameters()).device
    max_tokens = _MAX_BEAM_TOKENS.get(device.type, _MAX_BEAM_TOKENS["cpu"]) // max(config.beam, 3)
    precision = resolve_search_precision(models, precision)
    return run_batched(search_batch, examples, encoder.collate, device, precision, max_tokens)


def resolve_search_precision(models: Sequence[TranslationModel], precision: Precision) -> Precision:
    """Resolve `auto` to `int8` if all of `models` prefer it, and their device has it."""
    if not all(model.prefers_int8 for model in models):
        return precision
    return prefer_int8(precision, next(models[0].parameters()).device)


def get_chunk_limit(metadata: CheckpointMetadata) -> int:
    """Return the number of tokens in the longest source that a model translates in one chunk."""
    is_pretrained = metadata.options.get("seq2seq_architecture")
    min_limit = _MIN_PRETRAINED_CHUNK_LIMIT if is_pretrained else _MIN_CHUNK_LIMIT
    return max(metadata.longest_source, min_limit)


def search_lines(
    search: Search, line_examples: Sequence[Sequence[Example]], metadata: CheckpointMetadata
) -> SearchResults:
    """Return the hypotheses of each line. The k-th joins the k-th hypotheses of its chunks.

    Args:
        search: Translates a list of examples. It is called once.
        line_examples: For each line, the examples of its sentences.
        metadata: Determines the maximum length of a chunk.
    """
    tokenizer = metadata.schema.source_tokenizer
    max_tokens = get_chunk_limit(metadata)
    line_chunks = []
    for examples in line_examples:
        chunks = []
        for example in examples:
            chunks += _split_example(example, tokenizer, max_tokens)
        line_chunks.append(chunks)
    chunk_results = map_flattened(search, line_chunks)
    return [list(map(_join_hypotheses, *results)) for results in chunk_results]


def _split_example(example: Example, tokenizer: FairseqTokenizer, max_tokens: int) -> list[Example]:
    """Return chunks of at most `max_tokens` tokens, the end-of-sentence token included."""
    if example.token_count <= max_tokens:
        return [Example(example.encoding, example.arcs, example.tags)]  # without any target
    words = tokenizer.decode_words(example.encoding)
    sizes = example.encoding.tokens_per_word.tolist()
    chunks = []
    for start, end in compute_chunk_spans(words, sizes, max_tokens - 1 - len(tokenizer.prefix_ids)):
        # The last word of an example needs a token, and one may share its token with the next.
        token_word_count = len(np.trim_zeros(sizes[start:end], "b"))
        if token_word_count:
            chunk = example.slice_words(start, start + token_word_count)
            chunks += _split_long_word(chunk, max_tokens)
    return chunks


def _split_long_word(chunk: Example, max_tokens: int) -> list[Example]:
    """Split a `chunk` that exceeds `max_tokens`, and thus is a single word, between its tokens."""
    if chunk.token_count <= max_tokens:
        return [chunk]
    token_ids, word_ids = chunk.encoding
    positions = np.arange(chunk.token_count)
    chunks = []
    for start in range(0, chunk.token_count - 1, max_tokens - 1):
        is_in_span = (start <= positions) & (positions < start + max_tokens - 1)
        keep_mask = is_in_span | (word_ids == NO_WORD)
        encoding = Encoding(token_ids[keep_mask], word_ids[keep_mask])
        chunks.append(Example(encoding, chunk.arcs, chunk.tags))
    return chunks


def _join_hypotheses(*chunks: Hypothesis) -> Hypothesis:
    """Concatenate `chunks`, and keep only the last end-of-sentence token."""
    token_ids = []
    log_probabilities = []
    for chunk in chunks[:-1]:
        token_ids += chunk.token_ids[:-1]
        log_probabilities += chunk.log_probabilities[:-1]
    mean_score = sum(chunk.score for chunk in chunks) / len(chunks)
    last = chunks[-1]
    return Hypothesis(
        token_ids + last.token_ids, log_probabilities + last.log_probabilities, mean_score
    )
