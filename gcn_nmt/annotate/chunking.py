"""Split a sentence that is too long for one encoder pass into chunks, and join their parses."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, pairwise

from gcn_nmt.graphs.sentence import ROOT, TOKEN, Arc, Sentence

_TERMINAL_PUNCTUATION = {".", "!", "?"}


def compute_chunk_spans(
    words: Sequence[str], sizes: Sequence[int], limit: int
) -> list[tuple[int, int]]:
    """Return the half-open word ranges of the chunks.

    Words that fit `limit` together are one chunk. Otherwise a chunk ends after each sentence, and
    wherever it would exceed `limit`.

    Args:
        words: The words of one line.
        sizes: The number of tokens of each word.
        limit: The maximum number of tokens in a chunk of more than one word.
    """
    if sum(sizes) <= limit:
        return [(0, len(words))]
    starts = [0]
    chunk_size = sizes[0]
    for index in range(1, len(words)):
        starts_sentence = words[index - 1] in _TERMINAL_PUNCTUATION and words[index][:1].isupper()
        if starts_sentence or chunk_size + sizes[index] > limit:
            starts.append(index)
            chunk_size = 0
        chunk_size += sizes[index]
    return list(pairwise([*starts, len(words)]))


def map_chunks(
    annotate: Callable[[list[Sentence]], Iterable[Sentence]],
    sentences: Sequence[Sentence],
    count_tokens: Callable[[str], int],
    max_tokens: int,
) -> list[Sentence]:
    """Annotate the chunks of all `sentences` in one call, and join those of each sentence.

    Args:
        annotate: Returns one annotated sentence for each chunk.
        sentences: Sentences of any length.
        count_tokens: Returns the size of a word.
        max_tokens: The maximum size of a chunk.
    """
    chunks_by_sentence = []
    for sentence in sentences:
        sizes = [count_tokens(word) for word in sentence.words]
        spans = compute_chunk_spans(sentence.words, sizes, max_tokens)
        chunks_by_sentence.append(slice_sentence(sentence, spans) if spans[1:] else [sentence])
    return [_join_chunks(chunks) for chunks in map_flattened(annotate, chunks_by_sentence)]


def map_flattened[Item, Result](
    function: Callable[[list[Item]], Iterable[Result]], groups: Sequence[Sequence[Item]]
) -> list[list[Result]]:
    """Call `function` once on the items of all `groups`, and return its results by group."""
    results = iter(function(list(chain.from_iterable(groups))))
    return [list(islice(results, len(group))) for group in groups]


def slice_sentence(sentence: Sentence, spans: Iterable[tuple[int, int]]) -> list[Sentence]:
    """Return the words, tags, text and inner arcs of each half-open word range in `spans`."""
    joined_indices = sentence.joined
    spaced_tokens = [
        token if not token or index in joined_indices else f"{token} "
        for index, token in enumerate(sentence.tags.get(TOKEN, sentence.words))
    ]
    slices = []
    for start, end in spans:
        graphs = {name: _slice_arcs(arcs, start, end) for name, arcs in sentence.graphs.items()}
        tags = {name: values[start:end] for name, values in sentence.tags.items()}
        text = "".join(spaced_tokens[start:end]).removesuffix(" ")
        slices.append(Sentence(sentence.words[start:end], graphs, tags, text))
    return slices


def _slice_arcs(arcs: Iterable[Arc], start: int, end: int) -> tuple[Arc, ...]:
    return tuple(
        Arc(head - start, dependent - start, label)
        for head, dependent, label in arcs
        if start <= head < end and start <= dependent < end
    )


def _join_chunks(chunks: Sequence[Sentence]) -> Sentence:
    first_chunk = chunks[0]
    if len(chunks) == 1:
        return first_chunk
    words = tuple(chain.from_iterable(chunk.words for chunk in chunks))
    graphs = {name: _join_graphs(chunks, name) for name in first_chunk.graphs}
    tags = {}
    for name in first_chunk.tags:
        tags[name] = tuple(chain.from_iterable(chunk.tags[name] for chunk in chunks))
    return Sentence(words, graphs, tags)


def _join_graphs(chunks: Sequence[Sentence], name: str) -> tuple[Arc, ...]:
    """Concatenate the graphs `name`. Later roots depend on the first root, as `parataxis`."""
    arcs = list(chunks[0].graphs[name])
    first_root = next((arc.dependent for arc in arcs if arc.head == ROOT), ROOT)
    offset = len(chunks[0].words)
    for chunk in chunks[1:]:
        for head, dependent, label in chunk.graphs[name]:
            if head == ROOT:
                arcs.append(Arc(first_root, offset + dependent, "parataxis"))
            else:
                arcs.append(Arc(offset + head, offset + dependent, label))
        offset += len(chunk.words)
    return tuple(arcs)
