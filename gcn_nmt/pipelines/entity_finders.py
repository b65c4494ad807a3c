"""The sources of entities for `extract --entities`: a tagger's checkpoint, or spaCy."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Protocol

from gcn_nmt.annotate.component import import_optional
from gcn_nmt.annotate.config import SPACY, AnnotatorConfig, get_component_kind
from gcn_nmt.annotate.spacy import get_default_pipeline_name
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.entity_text import locate_words
from gcn_nmt.graphs.instance import Entity, EntitySentence
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.pipelines.tagger import Tagger

_SPACY_BATCH_SIZE = 64  # sentences


class EntityFinder(Protocol):
    """Finds entities, each with one of `types`."""

    types: list[str]

    def find_entities(self, sentences: Sequence[Sentence]) -> list[EntitySentence]:
        """Return each of `sentences` with its entities. Its words stay the same."""


class TaggerEntityFinder(Tagger):
    """A tagger. If `keeps_parses`, the relation model reuses its parse of a sentence."""

    keeps_parses = False

    def share_parses(self, relation_schema: Schema) -> None:
        """Set `keeps_parses` if the two models were trained on the parses of one annotator."""
        self.keeps_parses = self._schema.provenance == relation_schema.provenance

    def find_entities(self, sentences: Sequence[Sentence]) -> list[EntitySentence]:
        return [
            EntitySentence(tagged.sentence if self.keeps_parses else sentence, tagged.spans)
            for sentence, tagged in zip(sentences, self.tag_sentences(sentences), strict=True)
        ]


class SpacyEntityFinder:
    """The entities of a spaCy pipeline, extended to the words that they overlap."""

    def __init__(self, name: str) -> None:
        """Load the package or directory `name`."""
        spacy = import_optional("spacy", "spacy")
        try:
            self._pipeline = spacy.load(name, exclude=["parser"])
        except (OSError, ValueError):
            raise InputError(
                f"spaCy cannot load {name}; run python -m spacy download NAME, "
                "and specify --entities spacy:NAME or spacy:DIRECTORY"
            ) from None
        types = set()
        for component_name, labels in self._pipeline.pipe_labels.items():
            if "doc.ents" in self._pipeline.get_pipe_meta(component_name).assigns:
                types.update(labels)
        if not types:
            raise InputError(f"{name} finds no entities; specify a pipeline with a ner component")
        self.types = sorted(types)

    def find_entities(self, sentences: Sequence[Sentence]) -> list[EntitySentence]:
        located_words = list(map(locate_words, sentences))
        texts = [text for text, _ in located_words]
        documents = self._pipeline.pipe(texts, batch_size=_SPACY_BATCH_SIZE)
        results = []
        for sentence, (_, spans), document in zip(sentences, located_words, documents, strict=True):
            word_starts = [start for start, _ in spans]
            word_ends = [end for _, end in spans]
            entities = []
            for span in document.ents:
                first_word = bisect_right(word_ends, span.start_char)
                end_word = bisect_left(word_starts, span.end_char)
                if first_word < end_word:
                    entities.append(Entity(first_word, end_word, span.label_))
            results.append(EntitySentence(sentence, tuple(dict.fromkeys(entities))))
        return results


def load_entity_finder(name: str, config: AnnotatorConfig, schema: Schema) -> EntityFinder:
    """Load the finder `name`, the value of `--entities`, for a relation model.

    Args:
        name: `spacy[:PIPELINE]`, or `CHECKPOINT[:CHECKPOINT]`.
        config: The device, the precision and the annotators of the relation model.
        schema: That of the relation model.
    """
    if get_component_kind(name) == SPACY:
        language = schema.provenance.get("language", "en")
        return SpacyEntityFinder(name.partition(":")[2] or get_default_pipeline_name(language))
    tagger = TaggerEntityFinder.load(
        name.split(":"), config.device, config.precision, config.parser, config.srl
    )
    tagger.share_parses(schema)
    return tagger
