"""Relation extraction from text with marked entities, or from unmarked text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self, cast, overload

from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.checkpoint import Checkpoint
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.inference import run_batched
from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats import markup
from gcn_nmt.formats.instances import read_instances, require_entities
from gcn_nmt.formats.raw_text import is_single_line
from gcn_nmt.graphs.entity_pairs import ENTITY_TYPE, list_instances, tag_entity_types
from gcn_nmt.graphs.entity_text import EntityText
from gcn_nmt.graphs.instance import EntitySentence, Instance
from gcn_nmt.graphs.sentence import MAX_WORDS, Sentence
from gcn_nmt.layers import AGGCN
from gcn_nmt.layers.attention_bias import GraphAttentionBias, LocalAttentionBias
from gcn_nmt.pipelines.base import Pipeline
from gcn_nmt.pipelines.entity_finders import load_entity_finder
from gcn_nmt.pipelines.inspection import Inspection, inspect_encoder
from gcn_nmt.pipelines.reading import map_record_buffers
from gcn_nmt.pipelines.relation_finder import PairProbabilities, RelationFinder, TextInput
from gcn_nmt.runtime.precision import Precision
from gcn_nmt.tasks.relations.encoding import (
    ENTITY,
    KEEP_MASK,
    RELATION,
    TASK,
    RelationEncoder,
    group_instances,
)
from gcn_nmt.tasks.relations.model import RelationModel, average_probabilities
from gcn_nmt.tasks.relations.pair_encoding import PAIR_COUNT
from gcn_nmt.tasks.relations.pair_model import PairModel

# These modules allocate several float32 matrices [words, words] for each attention head.
_QUADRATIC_MODULES = (AGGCN, GraphAttentionBias, LocalAttentionBias)
_MAX_QUADRATIC_WORDS = 3000
# Longer examples run one at a time, since concurrent batches would multiply their peak memory.
_MAX_CONCURRENT_WORDS = 2000
# The words and pairs that are encoded together. A buffer of sentences can have far more pairs.
_MAX_CHUNK_SIZE = 50_000
DEFAULT_THRESHOLD = 0.5


class Extraction(NamedTuple):
    """The relation between the entities of one example."""

    id: str
    entities: tuple[str, ...]
    relation: str
    probabilities: dict[str, float]
    """The probability of every label, in descending order."""


class RelationExtractor(Pipeline[RelationModel | PairModel, RelationEncoder]):
    """Classifies the relation between marked entities, or finds the relations in unmarked text.

    >>> extractor = RelationExtractor.load("checkpoints/checkpoint_best.pt")
    >>> extractor("<e1>Smoke</e1> causes <e2>cancer</e2>.").relation
    'Cause-Effect(e1,e2)'
    >>> extractor = RelationExtractor.load("relations.pt", entities="tagger.pt")
    >>> extractor.find_relations("Ana Lee works for Acme.").relations[0].type
    'Work_For'

    Attributes:
        entities: The number of entities in an example.
        max_words: The maximum number of words in an example.
    """

    task = TASK

    def __init__(self, checkpoints: Sequence[Checkpoint], config: AnnotatorConfig) -> None:
        super().__init__(checkpoints, config)
        self.entities = len(self._schema.tags[ENTITY])
        is_quadratic = any(map(_has_quadratic_module, self._models))
        self.max_words = _MAX_QUADRATIC_WORDS if is_quadratic else MAX_WORDS
        self._config = config
        self._finder = RelationFinder(self._schema, self._annotator, self._classify_pairs)

    @classmethod
    def load(
        cls,
        path: Path | str | Sequence[Path | str],
        device: str | None = None,
        precision: Precision = "auto",
        parser: Path | str | None = None,
        srl: Path | str | None = None,
        entities: Path | str | None = None,
        entity_types: Mapping[str, str] | None = None,
    ) -> Self:
        """Load a checkpoint, with the arguments of `Pipeline.load` and these:

        Args:
            entities: The source of entities for `find_relations`: a tagger's checkpoint, or
                `spacy[:PIPELINE]`.
            entity_types: The model's type for some of that source's types, or "" to discard one.
        """
        if entity_types and not entities:
            raise InputError("--entity-types maps the types of --entities; specify that too")
        extractor = super().load(path, device, precision, parser, srl)
        if entities:
            extractor._require_pairs()
            finder = load_entity_finder(str(entities), extractor._config, extractor._schema)
            extractor._finder.set_entity_finder(finder, entity_types or {})
        return extractor

    @property
    def entity_types(self) -> dict[str, str]:
        """The model's type for each type that the source of entities finds and that has one."""
        return self._finder.type_mapping

    @overload
    def find_relations(self, text: TextInput, threshold: float = ...) -> EntityText: ...  # type: ignore[overload-overlap]
    @overload
    def find_relations(
        self, text: Iterable[TextInput], threshold: float = ...
    ) -> Iterator[EntityText]: ...
    def find_relations(
        self, text: TextInput | Iterable[TextInput], threshold: float = DEFAULT_THRESHOLD
    ) -> EntityText | Iterator[EntityText]:
        """Return the entities and relations of one text, or an iterator of them for several.

        An invalid text raises `InputError` after the results of all earlier texts.

        Args:
            text: Raw paragraphs, a `Sentence`, a spaCy `Doc`, or a record of a corpus. The entities
                of a record are used only if `load` got no `entities`.
            threshold: The minimum probability of a relation.
        """
        if not 0 <= threshold <= 1:
            raise InputError(f"--threshold is {threshold}; expected a probability from 0 to 1")
        self._require_pairs()
        self._label_coverage.reset_counts()
        if is_single_line(text) or isinstance(text, EntitySentence | EntityText):
            return next(self._finder.find_relations([cast(TextInput, text)], threshold))
        return self._finder.find_relations(text, threshold)

    @overload
    def __call__(self, example: str | Instance) -> Extraction: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, example: Iterable[str | Instance]) -> list[Extraction]: ...
    def __call__(
        self, example: str | Instance | Iterable[str | Instance]
    ) -> Extraction | list[Extraction]:
        """Return the result for one example, or a list of results for several."""
        if isinstance(example, str | Instance):
            return next(self.extract([example]))
        return list(self.extract(example))

    def extract(self, examples: Iterable[str | Instance]) -> Iterator[Extraction]:
        """Yield one result for each of `examples`, in order, reading ahead to fill batches.

        An invalid example raises `InputError` after the results of all earlier examples.
        """
        if isinstance(examples, str):
            raise TypeError("examples is one string; pass a list, or call the extractor itself")
        instances = (
            self._parse_example(example, example_number)
            for example_number, example in enumerate(examples, 1)
        )
        self._label_coverage.reset_counts()
        for buffer in map_record_buffers(self._annotate_records, instances, attrgetter("sentence")):
            yield from self._classify(buffer)

    def read_records(
        self, path: Path, source_format: str | None = None, pretokenized: bool = False
    ) -> Iterator[Instance]:
        """Return the examples in the file `path`, whose first line determines its format."""
        if pretokenized or source_format not in (None, "text", "jsonl"):
            raise InputError(
                "a relation model reads examples with marked entities, and detects their format; "
                "remove --source-format and --pretokenized"
            )
        return read_instances(path, self.entities)

    def inspect(self, example: str | Instance) -> Inspection:
        """Return the relation, and the first model's gates and attention."""
        instance = self._parse_example(example, 1)
        sentence = self._annotate_for_inspection(instance.sentence)
        instance = replace(instance, sentence=sentence)
        [extraction] = self._classify([instance])
        batch = self._build_batch(self._example_encoder.encode_group([instance]))
        keep_mask = batch["tags"][KEEP_MASK].bool() if KEEP_MASK in batch["tags"] else None
        encoder = self._models[0].encoder
        inspection = inspect_encoder(encoder, self._schema, sentence, batch, keep_mask)
        entity_names = ", ".join(extraction.entities)
        spans = [
            entity._replace(type=f"e{entity_number} {entity.type}".strip())
            for entity_number, entity in enumerate(instance.entities, 1)
        ]
        output = f"{extraction.relation}: {entity_names}"
        return inspection._replace(
            output=output, spans=spans, probabilities=extraction.probabilities
        )

    def _parse_example(self, example: str | Instance, example_number: int) -> Instance:
        """Return `example` as a validated instance. A string gets `example_number` as its id."""
        example_id = "" if isinstance(example, str) else example.id
        with add_error_location("input", example_number, example_id):
            if isinstance(example, str):
                example = markup.parse(example, id=str(example_number))
            require_entities(example, self.entities)
            self._require_length(example.sentence)
            return self._add_entity_types(example)

    def _add_entity_types(self, instance: Instance) -> Instance:
        """Return `instance` with the tag `ENTITY_TYPE`, if the models read it."""
        if ENTITY_TYPE not in self._required_parts - instance.sentence.parts:
            return instance
        if not all(entity.type for entity in instance.entities):
            raise InputError(
                "the model reads entity types, which the example lacks; list its entities with "
                "types in JSON, or pass unmarked text and specify --entities"
            )
        return replace(instance, sentence=tag_entity_types(instance.sentence, instance.entities))

    def _require_length(self, sentence: Sentence) -> None:
        if len(sentence.words) > self.max_words:
            raise InputError(
                f"{len(sentence.words):,} words, and the limit is {self.max_words:,} for a model "
                "with attention between all words; keep only the sentences around the entities"
            )

    def _require_pairs(self) -> None:
        if self.entities != 2:
            raise InputError(
                f"the model relates {self.entities} entities, and only pairs can be enumerated; "
                "mark the entities in each example"
            )

    def _annotate_records[Record: (Instance, EntitySentence)](
        self, records: list[Record]
    ) -> list[Record]:
        """Return `records` with the graphs and tags that the models read."""
        input_sentences = [record.sentence for record in records]
        sentences = self._annotate(input_sentences)
        self._check_labels(input_sentences, sentences)
        return [
            replace(record, sentence=sentence)
            for record, sentence in zip(records, sentences, strict=True)
        ]

    def _classify(self, instances: Sequence[Instance]) -> Iterator[Extraction]:
        """Yield the result for each of `instances`, which are annotated."""
        labels = self._schema.tags[RELATION]
        groups = group_instances(instances, self._example_encoder.config)
        for instance, row in zip(instances, self._compute_probabilities(groups), strict=True):
            ranking = sorted(zip(labels, row, strict=True), key=lambda item: -item[1])
            yield Extraction(instance.id, instance.names, ranking[0][0], dict(ranking))

    def _classify_pairs(self, records: Sequence[EntitySentence]) -> Iterator[PairProbabilities]:
        """Yield the probabilities of the candidates of each of `records`."""
        candidate_records = [record for record in records if record.candidates]
        for record in candidate_records:
            self._require_length(record.sentence)
        groups = chain.from_iterable(
            group_instances(list_instances(record), self._example_encoder.config)
            for record in self._annotate_records(candidate_records)
        )
        rows = self._compute_probabilities(groups)
        for record in records:
            yield list(islice(rows, len(record.candidates or ())))

    def _compute_probabilities(self, groups: Iterable[list[Instance]]) -> Iterator[list[float]]:
        """Yield the probability of each label, for each instance of the annotated `groups`."""
        collate = self._example_encoder.collate
        for chunk in _split_into_chunks(groups):
            examples = list(map(self._example_encoder.encode_group, chunk))
            results = run_batched(
                self._run_models, examples, collate, self._device, self._precision
            )
            yield from chain.from_iterable(results)

    def _run_models(self, batch: Batch, _indices: list[int]) -> list[list[list[float]]]:
        """Return the rows of probabilities of each example of `batch`."""
        probabilities = average_probabilities([model(batch) for model in self._models]).cpu()
        pair_counts = batch["targets"].get(PAIR_COUNT)
        row_counts = 1 if pair_counts is None else pair_counts.tolist()
        return [rows.tolist() for rows in probabilities.split(row_counts)]


def _split_into_chunks(groups: Iterable[list[Instance]]) -> Iterator[list[list[Instance]]]:
    """Yield consecutive chunks of `groups`, each of bounded size. A long sentence is alone."""
    chunk: list[list[Instance]] = []
    chunk_size = 0
    for group in groups:
        word_count = len(group[0].sentence.words)
        size = _MAX_CHUNK_SIZE if word_count > _MAX_CONCURRENT_WORDS else word_count + len(group)
        if chunk and chunk_size + size > _MAX_CHUNK_SIZE:
            yield chunk
            chunk = []
            chunk_size = 0
        chunk.append(group)
        chunk_size += size
    if chunk:
        yield chunk


def _has_quadratic_module(model: RelationModel | PairModel) -> bool:
    return any(isinstance(module, _QUADRATIC_MODULES) for module in model.modules())
