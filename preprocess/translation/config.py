"""The options of `prepare translation`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import Sentence
from preprocess.workers import Workers

NAME_PATTERN = re.compile(r"[A-Za-z0-9_]+")
"""The valid names of languages, graphs and tags, which become parts of file names."""
_TARGET_WORD = re.compile(r"\w+(?:[-.,]\w+)*|\S")  # approximates the Moses tokenizer


@dataclass(frozen=True)
class LengthLimits:
    """The maximum length of either side of a training pair. `max_words` may be unlimited."""

    max_tokens: int = 250
    max_words: int | None = None

    def is_exceeded(self, source: Sentence, target: str, token_count: int) -> bool:
        """Return whether a pair is too long. `token_count` is that of its longer side."""
        if token_count > self.max_tokens:
            return True
        if not self.max_words:
            return False
        return max(len(source.words), len(_TARGET_WORD.findall(target))) > self.max_words


@dataclass(frozen=True)
class TranslationDataConfig:
    """How parallel text is read, annotated and tokenized.

    Attributes:
        source_lang: The suffix of the source files, and the annotator's language.
        target_lang: The suffix of the target files.
        cache_directory: Where annotated shards are kept between runs.
        source_format: The format of the source files. None is text, but tables are refused.
        source_units: Whether the source shares the target's subwords, or has whole words.
        vocab_size: The number of subwords, or None to derive it from the size of the corpus.
        reuse: A sentencepiece model, or a checkpoint or data directory whose schema is kept.
        pretrained: A Hugging Face translation model, whose tokenizer and weights are stored.
        source_prefix: What precedes each source of `pretrained`. None is the model's default.
        language_codes: The names of the two languages in `pretrained`, if they differ from ours.
        limits: The lengths above which a training pair is dropped.
        annotator: The parser and the role labeler.
        workers: Where the annotator runs.
    """

    source_lang: str
    target_lang: str
    cache_directory: Path
    source_format: Literal["text", "conllu", "conll2009", "jsonl", "penman"] | None = None
    source_units: Literal["pieces", "words"] = "pieces"
    vocab_size: int | None = None
    reuse: Path | None = None
    pretrained: str | None = None
    source_prefix: str | None = None
    language_codes: Sequence[str] | None = None
    limits: LengthLimits = field(default_factory=LengthLimits)
    annotator: AnnotatorConfig = field(default_factory=AnnotatorConfig)
    workers: Workers = field(default_factory=Workers)

    def __post_init__(self) -> None:
        are_valid_names = all(map(NAME_PATTERN.fullmatch, self.languages))
        if self.source_lang == self.target_lang or not are_valid_names:
            raise InputError(
                f"-s is {self.source_lang!r} and -t is {self.target_lang!r}; "
                "expected two different names of letters, digits or _"
            )
        if self.reuse and self.vocab_size:
            raise InputError("--reuse determines the vocabulary; omit --vocab-size")
        if self.pretrained and (self.reuse or self.vocab_size or self.source_units == "words"):
            raise InputError(
                "--pretrained determines the vocabulary; "
                "omit --reuse, --vocab-size and --source-units"
            )
        if not self.pretrained and (self.source_prefix is not None or self.language_codes):
            raise InputError("--source-prefix and --language-codes need --pretrained")

    @property
    def languages(self) -> tuple[str, str]:
        """The source and the target language."""
        return self.source_lang, self.target_lang

    @property
    def is_raw_text(self) -> bool:
        """Whether the source files contain text, rather than annotated sentences."""
        return self.source_format in (None, "text")
