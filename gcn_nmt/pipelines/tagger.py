"""Named entities or event triggers in raw text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, overload

from gcn_nmt.annotate.chunking import compute_chunk_spans, map_flattened
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.checkpoint import Checkpoint
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.examples import Example
from gcn_nmt.data.inference import run_batched
from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import Line, is_single_line
from gcn_nmt.graphs.entity_text import Mention, locate_words
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.graphs.tagged import MENTIONS, TaggedSentence
from gcn_nmt.pipelines.base import Pipeline
from gcn_nmt.pipelines.inspection import Inspection, inspect_encoder
from gcn_nmt.pipelines.reading import map_buffers
from gcn_nmt.pipelines.unmarked_text import read_identified_lines, split_into_sentences
from gcn_nmt.tasks.tagging.encoding import SPAN_TYPE, TASK, TaggingEncoder
from gcn_nmt.tasks.tagging.model import TaggingModel

# A longer sentence is tagged in chunks, since some layers need memory quadratic in its length.
_MAX_CHUNK_WORDS = 1000


class TaggedText(NamedTuple):
    """The result for one input."""

    text: str
    """The input, or the text of its words."""
    spans: tuple[Mention, ...]
    """The spans in order, with character offsets in `text`."""
    sentences: tuple[TaggedSentence, ...]
    """The sentences of `text`, with the same spans as word indices."""


class Tagger(Pipeline[TaggingModel, TaggingEncoder]):
    """Finds typed spans, such as named entities or event triggers.

    >>> tagger = Tagger.load("checkpoints/checkpoint_best.pt")
    >>> tagger("Ada Byron left.").spans
    (Mention(start=0, end=9, type='PER', text='Ada Byron'),)

    Attributes:
        types: The types of the spans that it predicts.
        reads_mentions: Whether it was trained with `--entity-pooling`, or otherwise reads the
            entity mentions in a sentence's tag `ner`.
        mention_tagger: Finds those mentions in an input that lacks them. Initially None.
    """

    task = TASK

    def __init__(self, checkpoints: Sequence[Checkpoint], config: AnnotatorConfig) -> None:
        super().__init__(checkpoints, config)
        self.types = list(self._schema.tags[SPAN_TYPE])
        self.reads_mentions = MENTIONS in self._required_parts
        self.mention_tagger: Tagger | None = None
        self._required_parts.discard(MENTIONS)  # no parser supplies it

    @overload
    def __call__(self, line: Line) -> TaggedText: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, line: Iterable[Line]) -> list[TaggedText]: ...
    def __call__(self, line: Line | Iterable[Line]) -> TaggedText | list[TaggedText]:
        """Return the result for one text or sentence, or a list of results for several."""
        if is_single_line(line):
            return next(self.tag([line]))
        return list(self.tag(line))

    def tag(self, lines: Iterable[Line]) -> Iterator[TaggedText]:
        """Yield one result for each of `lines`, in order, reading ahead to fill batches.

        Raw text is split into sentences and words. A `Sentence` keeps its words. An invalid line
        raises `InputError` after the results of all earlier lines.
        """
        self._label_coverage.reset_counts()
        for results in map_buffers(self._tag_buffer, lines):
            yield from results

    def tag_sentences(self, lines: Sequence[Line]) -> list[TaggedSentence]:
        """Annotate and tag each of `lines` as one sentence. Spans are sorted and disjoint."""
        sentences = self._annotate(lines)
        self._check_labels(lines, sentences)
        return self._predict(sentences)

    def read_records(
        self, path: Path, source_format: str | None = None, pretokenized: bool = False
    ) -> Iterator[Line]:
        return (line for _, line in read_identified_lines(path, source_format, pretokenized))

    def inspect(self, line: Line) -> Inspection:
        """Return the spans of `line`, and the first model's gates and attention."""
        sentence = self._annotate_for_inspection(line)
        if not sentence.words:
            return Inspection(sentence)
        [tagged] = self._predict([sentence])
        batch = self._build_batch(self._example_encoder.encode_example(tagged.sentence))
        inspection = inspect_encoder(self._models[0].encoder, self._schema, sentence, batch)
        return inspection._replace(output=tagged.format_spans(), spans=tagged.spans)

    def _tag_buffer(self, lines: list[Line]) -> list[TaggedText]:
        groups = split_into_sentences(lines, self._annotator)
        tagged_groups = map_flattened(self.tag_sentences, groups)
        return list(map(_locate_spans, lines, tagged_groups))

    def _predict(self, sentences: Sequence[Sentence]) -> list[TaggedSentence]:
        """Tag `sentences`, which are annotated."""
        if self.reads_mentions:
            sentences = self._add_mentions(sentences)
        chunk_ranges = [_compute_chunk_ranges(sentence) for sentence in sentences]
        example_groups = list(map(self._encode_chunks, sentences, chunk_ranges))
        span_groups = map_flattened(self._run_models, example_groups)
        results = []
        for sentence, ranges, chunk_spans in zip(sentences, chunk_ranges, span_groups, strict=True):
            spans = []
            for (offset, _), entities in zip(ranges, chunk_spans, strict=True):
                spans += [
                    Entity(offset + start, offset + end, name) for start, end, name in entities
                ]
            results.append(TaggedSentence(sentence, tuple(spans)))
        return results

    def _add_mentions(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        results = list(sentences)
        indices = [
            index
            for index, sentence in enumerate(sentences)
            if sentence.words and MENTIONS not in sentence.tags
        ]
        if not indices:
            return results
        if self.mention_tagger is None:
            raise InputError(
                "the model reads entity mentions, which the input lacks; specify a tagger for them "
                f"as --entities, a column of them as --entity-column, or the tag {MENTIONS!r}"
            )
        inputs = [sentences[index] for index in indices]
        if self.mention_tagger._schema.provenance != self._schema.provenance:
            inputs = [Sentence(sentence.words) for sentence in inputs]  # it needs its own parser
        for index, tagged in zip(indices, self.mention_tagger.tag_sentences(inputs), strict=True):
            tags = {**sentences[index].tags, MENTIONS: tagged.bio_tags}
            results[index] = replace(sentences[index], tags=tags)
        return results

    def _encode_chunks(
        self, sentence: Sentence, ranges: Sequence[tuple[int, int]]
    ) -> list[Example]:
        if not ranges:
            return []
        example = self._example_encoder.encode_example(sentence)
        if len(ranges) == 1:
            return [example]
        return [example.slice_words(start, end) for start, end in ranges]

    def _run_models(self, examples: list[Example]) -> list[tuple[Entity, ...]]:
        def predict_spans(batch: Batch, _indices: list[int]) -> list[tuple[Entity, ...]]:
            ensemble_outputs = [model(batch) for model in self._models]
            return self._models[0].predict_spans(ensemble_outputs, batch)

        collate = self._example_encoder.collate
        return run_batched(predict_spans, examples, collate, self._device, self._precision)


def _compute_chunk_ranges(sentence: Sentence) -> list[tuple[int, int]]:
    words = sentence.words
    return compute_chunk_spans(words, [1] * len(words), _MAX_CHUNK_WORDS) if words else []


def _locate_spans(line: Line, sentences: Sequence[TaggedSentence]) -> TaggedText:
    """Return the result for `line`, which consists of `sentences`."""
    text = line if isinstance(line, str) else locate_words(line)[0]
    mentions = []
    sentence_end = 0
    for tagged in sentences:
        sentence_text, word_offsets = locate_words(tagged.sentence)
        sentence_start = text.index(sentence_text, sentence_end)
        sentence_end = sentence_start + len(sentence_text)
        for first_word, end_word, span_type in tagged.spans:
            start = sentence_start + word_offsets[first_word][0]
            end = sentence_start + word_offsets[end_word - 1][1]
            mentions.append(Mention(start, end, span_type, text[start:end]))
    return TaggedText(text, tuple(mentions), tuple(sentences))
