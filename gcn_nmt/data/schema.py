"""The meaning of the ids in a data directory or a checkpoint. Fields are stored by name."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gcn_nmt.data.labels import LabelVocabulary
from gcn_nmt.tokenizers.base import FairseqTokenizer, SubwordTokenizer, Tokenizer
from gcn_nmt.tokenizers.pretrained import PretrainedTokenizer
from gcn_nmt.tokenizers.sentencepiece import SentencePieceTokenizer
from gcn_nmt.tokenizers.seq2seq import Seq2SeqTokenizer, find_model_type
from gcn_nmt.tokenizers.word_level import WordLevelTokenizer, WordVectorTokenizer


@dataclass(frozen=True)
class Schema:
    """The vocabularies and label sets of one task, and the provenance of its graphs."""

    task: str
    segmenter: bytes
    """A sentencepiece model for translation, a pretrained model's tokenizer, or empty."""
    graphs: dict[str, list[str]]
    """The arc labels of each graph."""
    tags: dict[str, list[str]] = field(default_factory=dict)
    """The labels of each tag, and of each other label set of the task."""
    languages: list[str] = field(default_factory=list)
    """For translation, the source and the target language."""
    annotator: dict[str, str] = field(default_factory=dict)
    """The fingerprint of what made the graphs: a kind, and for a model its file's SHA-256."""
    words: list[str] | None = None
    """The source vocabulary, if each word is one token."""
    metric: dict[str, Any] = field(default_factory=dict)
    """The settings of the task's metric, if it has any."""

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer of the encoder's input."""
        if self.languages:
            return self.source_tokenizer
        if self.words is None:
            return PretrainedTokenizer(self.segmenter)
        return WordVectorTokenizer(self.words)

    @cached_property
    def source_tokenizer(self) -> FairseqTokenizer:
        """The tokenizer of a translation's source."""
        return self.target_tokenizer if self.words is None else WordLevelTokenizer(self.words)

    @cached_property
    def target_tokenizer(self) -> SubwordTokenizer:
        """The tokenizer of a translation's target."""
        if find_model_type(self.segmenter):
            return Seq2SeqTokenizer(self.segmenter)
        return SentencePieceTokenizer(self.segmenter)

    @cached_property
    def labels(self) -> dict[str, LabelVocabulary]:
        """The label vocabulary of each graph and tag."""
        return {name: LabelVocabulary(names) for name, names in (self.graphs | self.tags).items()}

    @property
    def has_pretrained_tokenizer(self) -> bool:
        """Whether the tokenizer, and thus the backbone, is that of a pretrained encoder."""
        return bool(self.segmenter) and not self.languages

    @property
    def provenance(self) -> dict[str, str]:
        """The annotator's fingerprint, with the language that it read."""
        if not self.languages:
            return dict(self.annotator)
        return self.annotator | {"language": self.languages[0]}

    def find_mismatch(self, other: "Schema") -> str | None:
        """Return what prevents a model of this schema from reading data of `other`, or None."""
        if self.task != other.task:
            return "task"
        if self.languages != other.languages:
            return "language pair"
        if self.segmenter != other.segmenter or self.words != other.words:
            return "vocabulary"
        # A translation model that has no tags reads the same data with or without them.
        ignores_tags = bool(self.languages) and not self.tags
        if self.graphs != other.graphs or (self.tags != other.tags and not ignores_tags):
            return "label set"
        return None
