"""Read a corpus that lists all its entities and relations: JSON in several layouts, or brat."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.brat import is_brat_path, read_brat
from gcn_nmt.formats.entity_records import (
    CorpusRecord,
    get_record_id,
    is_corpus_record,
    parse_corpus_record,
)
from gcn_nmt.formats.json_records import decode_records, is_json_start, read_nonblank_lines
from gcn_nmt.formats.markup import split_at_entities
from gcn_nmt.formats.sentence_splitter import split_sentences
from gcn_nmt.graphs.entity_text import EntityText, Mention
from gcn_nmt.graphs.instance import Entity, EntitySentence, Relation

logger = logging.getLogger(__name__)


def is_relation_corpus(path: Path) -> bool:
    """Return whether `path` is brat, or a regular file whose first record lists relations."""
    if is_brat_path(path):
        return True
    if not path.is_file():
        return False
    first_line = next(read_nonblank_lines(path), None)
    if first_line is None or not is_json_start(first_line[1]):
        return False
    _, record = next(decode_records(read_nonblank_lines(path), path), (0, None))
    return is_corpus_record(record)


def read_relation_corpus(path: Path) -> Iterator[EntitySentence]:
    """Yield the sentences of the corpus at `path`, as `split_records` does."""
    return split_records(read_corpus_records(path), path)


def read_corpus_records(path: Path) -> Iterator[CorpusRecord]:
    """Yield the records at `path`: sentences if it has words, and texts if it has only offsets."""
    if is_brat_path(path):
        yield from read_brat(path)
        return
    numbered_records = decode_records(read_nonblank_lines(path), path)
    for position, (line_number, record) in enumerate(numbered_records, 1):
        record_id = get_record_id(record, position)
        with add_error_location(path, line_number, record_id):
            if not is_corpus_record(record):
                raise InputError(
                    'expected "relations", with the entities of "tokens", "sentences" or "text"'
                )
            corpus_records = parse_corpus_record(record, record_id)
        yield from corpus_records


@contextmanager
def add_record_location(source: object, record_id: str) -> Iterator[None]:
    """Like `add_error_location`, for a record of `source` whose line number is unknown."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: example {' '.join(record_id.split())}: {error}") from None


def split_records[Record](
    records: Iterable[Record | EntityText], path: Path
) -> Iterator[Record | EntitySentence]:
    """Yield the `records` of `path`, with each text split into sentences.

    A warning counts the relations between sentences, which are omitted.
    """
    dropped_count = 0
    for record in records:
        if not isinstance(record, EntityText):
            yield record
            continue
        with add_record_location(path, record.id):
            sentences = split_entity_text(record)
        kept_count = sum(len(sentence.relations) for sentence in sentences)
        dropped_count += len(record.relations) - kept_count
        yield from sentences
    if dropped_count:
        logger.warning(
            f"{path}: {dropped_count:,} relations link two sentences, and are omitted; "
            "a model relates the entities of one sentence"
        )


def split_entity_text(record: EntityText) -> list[EntitySentence]:
    """Return the sentences of `record`.

    No sentence ends inside an entity. A relation between two sentences is omitted.
    """
    spans = find_sentence_spans(record.text, record.entities)
    starts = [start for start, _ in spans]
    mention_indices: list[dict[Mention, int]] = [{} for _ in spans]
    for mention in record.entities:
        indices = mention_indices[bisect_right(starts, mention.start) - 1]
        indices.setdefault(mention, len(indices))
    relations: list[list[Relation]] = [[] for _ in spans]
    for head, tail, label, _ in record.relations:
        sentence_index = bisect_right(starts, head.start) - 1
        indices = mention_indices[sentence_index]
        if tail in indices:
            relations[sentence_index].append(Relation(indices[head], indices[tail], label))
    sentences = []
    for index, (start, end) in enumerate(spans):
        entity_spans = [
            Entity(mention.start - start, mention.end - start, mention.type)
            for mention in mention_indices[index]
        ]
        sentence, entities = split_at_entities(record.text[start:end], entity_spans)
        sentence_id = f"{record.id}/{index + 1}"
        sentences.append(EntitySentence(sentence, entities, tuple(relations[index]), sentence_id))
    return sentences


def find_sentence_spans(text: str, mentions: Sequence[Mention] = ()) -> list[tuple[int, int]]:
    """Return the offsets of each sentence of `text`. A line break ends one, outside `mentions`."""
    spans: list[tuple[int, int]] = []
    pending_mentions = sorted(mentions, reverse=True)
    mention_end = 0
    end = 0
    for line in text.split("\n"):
        for sentence in split_sentences(line):
            start = text.index(sentence, end)
            end = start + len(sentence)
            if start < mention_end:
                start, _ = spans.pop()
            spans.append((start, end))
            while pending_mentions and pending_mentions[-1].start < end:
                mention_end = max(mention_end, pending_mentions.pop().end)
    return spans
