"""`Annotator`, which runs a parser and a role labeler on raw text or on sentences."""

import logging
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self, overload

from gcn_nmt.annotate import segmentation
from gcn_nmt.annotate.component import Component, TokenizingParser
from gcn_nmt.annotate.config import BUILTIN_KIND, NONE, AnnotatorConfig, build_file_fingerprint
from gcn_nmt.annotate.input_checks import InputChecker
from gcn_nmt.annotate.loader import ComponentLoader
from gcn_nmt.annotate.merging import ROLE_PARTS, has_frames, merge_prediction
from gcn_nmt.annotate.normalization import compose_text, normalize_sentence
from gcn_nmt.annotate.resolver import (
    LABELER_FLAG,
    LABELER_PREFIX,
    PARSER_FLAG,
    AnnotationPlan,
    Fingerprint,
    InputKind,
    resolve_plan,
)
from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import Line, buffer_lines, is_single_line, split_words
from gcn_nmt.graphs.metadata import NO_METADATA
from gcn_nmt.graphs.sentence import FRAME, ROLES, SYNTAX, Sentence, is_blank
from gcn_nmt.runtime.precision import Precision

logger = logging.getLogger(__name__)

# A user who specifies a parser accepts that the model reads these as unknown if it lacks them.
_OPTIONAL_TAGS = frozenset({"lemma", "upos", "xpos", "ner"})


class Annotator:
    """Adds words, UPOS tags, lemmas, a dependency tree, predicates and roles to text.

    >>> sentence = Annotator.load()("The old man left.")
    >>> sentence.graphs["sem"]
    (Arc(head=3, dependent=2, label='ARG0'),)

    Each model is loaded when it is first needed. A pickle contains the options and no weights.
    """

    def __init__(
        self,
        config: AnnotatorConfig,
        training_fingerprint: Fingerprint | None = None,
        input_kind: InputKind = InputKind.DIRECT,
    ) -> None:
        """Store the arguments, which are those of `resolve_plan`."""
        self.config = config
        self.training_fingerprint = training_fingerprint
        self.input_kind = input_kind
        self._loader = ComponentLoader(config)
        self._input_checker = InputChecker()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.config, self.training_fingerprint, self.input_kind)

    @classmethod
    def load(
        cls,
        path: Path | str | None = None,
        device: str | None = None,
        precision: Precision = "auto",
        srl: Path | str | None = None,
        language: str = "en",
        keep_predicates: bool = False,
    ) -> Self:
        """Load a parser and a role labeler. By default, both are the built-in English model.

        Args:
            path: The parser, as in `--parser`.
            device: A torch device. The default is a GPU if there is one.
            precision: The precision of matrix products.
            srl: The role labeler, as in `--srl`.
            language: The language of the text.
            keep_predicates: Label the predicates that the input has, instead of detecting them.
        """
        config = AnnotatorConfig.from_names(
            path,
            srl,
            language=language,
            keep_predicates=keep_predicates,
            device=device,
            precision=precision,
        )
        annotator = cls(config)
        annotator.assigns  # noqa: B018  (loads the models, so that an error is raised here)
        return annotator

    @overload
    def __call__(self, line: Line) -> Sentence: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, line: Iterable[Line]) -> list[Sentence]: ...
    def __call__(self, line: Line | Iterable[Line]) -> Sentence | list[Sentence]:
        """Annotate one line of raw text or one sentence. For several of them, return a list."""
        if is_single_line(line):
            return next(self.annotate([line]))
        return list(self.annotate(line))

    def annotate(self, lines: Iterable[Line], split_sentences: bool = False) -> Iterator[Sentence]:
        """Yield one annotated sentence for each of `lines`, in order. Reads ahead to fill batches.

        The graphs and tags in `assigns` are replaced; all else that a sentence has is kept. Raw
        text is converted to Unicode NFC, unless it is a corpus (`input_kind`).

        Args:
            lines: Raw text, or sentences whose words are fixed.
            split_sentences: Yield each sentence of a line separately, and nothing for a blank line.
        """
        for buffer_index, buffer in enumerate(buffer_lines(lines)):
            if self.config.keep_predicates and buffer_index == 0:
                self._require_predicates(buffer)
            if self.input_kind is InputKind.DIRECT:
                buffer = [compose_text(line) if isinstance(line, str) else line for line in buffer]
            if split_sentences:
                yield from self._annotate_by_sentence(buffer)
            else:
                yield from self._annotate_buffer(buffer)

    def annotate_unannotated(self, lines: Sequence[Line]) -> list[Sentence]:
        """Annotate those of `lines` that have no graph, and return the others unchanged."""
        annotated = [line if isinstance(line, Sentence) and line.graphs else None for line in lines]
        new_sentences = self.annotate(
            line for line, sentence in zip(lines, annotated, strict=True) if sentence is None
        )
        return [sentence or next(new_sentences) for sentence in annotated]

    def complete(self, lines: Sequence[Line], required_parts: Set[str]) -> list[Sentence]:
        """Return `lines` as sentences with at least the graphs and tags in `required_parts`.

        A sentence keeps its characters and its annotations, and a model runs only if needed.
        """
        sentences = self._tokenize(lines)
        if self.input_kind is InputKind.DIRECT:  # `prepare translation` checks whole corpora
            is_builtin = self.plan.parser is not None and self.plan.parser.kind == BUILTIN_KIND
            self._input_checker.check_sentences(sentences, expects_english=is_builtin)
        required_roles = required_parts & {ROLES}
        labeler = self._labeler if _find_incomplete(sentences, required_roles) else None
        required_from_parser = required_parts - ROLE_PARTS
        if labeler:
            required_from_parser |= labeler.requires

        unparsed_indices = _find_incomplete(sentences, required_from_parser)
        if unparsed_indices:
            missing_parts = set[str]()
            for index in unparsed_indices:
                missing_parts |= required_from_parser - sentences[index].parts
            parser = self._require_component(self._parser, missing_parts, PARSER_FLAG)
            parts = parser.assigns if parser is labeler else parser.assigns - ROLE_PARTS
            _run_component(parser, parts, sentences, unparsed_indices)

        unlabeled_indices = _find_incomplete(sentences, required_roles)
        if unlabeled_indices:
            labeler = self._require_component(labeler, {ROLES}, LABELER_FLAG)
            _run_component(labeler, ROLE_PARTS, sentences, unlabeled_indices)

        empty = Sentence((), {name: () for name in (SYNTAX, ROLES) if name in required_parts})
        return [sentence if sentence.words else sentence.completed(empty) for sentence in sentences]

    def split_sentences(self, lines: Sequence[str]) -> list[list[str]]:
        """Return the stripped sentences of each of `lines`. A blank line has none.

        Stanza and spaCy use their own models. Otherwise rules are used, and no model is loaded.
        """
        texts = [line for line in lines if not is_blank(line)]
        parser = self._tokenizing_parser if texts else None
        sentence_lists = iter(segmentation.segment_lines(texts, parser, self.plan.language))
        return [[] if is_blank(line) else next(sentence_lists) for line in lines]

    @cached_property
    def plan(self) -> AnnotationPlan:
        """The choice of components."""
        allow_files = self.input_kind is not InputKind.DIRECT
        descriptions = self._loader.describe_components(allow_files)
        return resolve_plan(self.config, self.training_fingerprint, self.input_kind, descriptions)

    @property
    def generated_graphs(self) -> list[str]:
        """The graphs that `annotate` adds to raw text."""
        return self.plan.generated_graphs

    @cached_property
    def assigns(self) -> frozenset[str]:
        """The graphs and tags that `annotate` replaces."""
        parts = frozenset[str]()
        if not self.plan.keeps_parses and self._parser:
            parts = self._parser.assigns - ROLE_PARTS
        return parts | ROLE_PARTS if self._labeler else parts

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """What a data directory and its checkpoints record of this annotator."""
        parser = self._parser
        fingerprint = build_file_fingerprint(self.plan.language)
        if parser:
            fingerprint |= parser.compute_fingerprint()
        implied_labeler = parser if parser and ROLES in parser.assigns else None
        if self._labeler is not implied_labeler:
            entries = self._labeler.compute_fingerprint() if self._labeler else {"kind": NONE}
            fingerprint |= {LABELER_PREFIX + key: value for key, value in entries.items()}
        return fingerprint

    @cached_property
    def _parser(self) -> Component | None:
        spec = self.plan.parser
        return self._loader.load(spec, PARSER_FLAG) if spec else None

    @cached_property
    def _labeler(self) -> Component | None:
        spec = self.plan.labeler
        if spec and spec is self.plan.parser:
            return self._parser
        return self._loader.load(spec, LABELER_FLAG) if spec else None

    @property
    def _tokenizing_parser(self) -> TokenizingParser | None:
        if self.plan.parser_tokenizes and isinstance(self._parser, TokenizingParser):
            return self._parser
        return None

    def _annotate_buffer(self, lines: Sequence[Line]) -> Iterator[Sentence]:
        required_parts = self.assigns
        if self.plan.parser and any(map(_is_raw_text, lines)):
            required_parts |= {SYNTAX}  # also if `plan.keeps_parses`
        cleared_lines = [self._remove_assigned_parts(line) for line in lines]
        for line, sentence in zip(lines, self.complete(cleared_lines, required_parts), strict=True):
            if self.config.keep_predicates and not _has_predicates(line):
                yield sentence.without(ROLE_PARTS)
            else:
                yield sentence

    def _annotate_by_sentence(self, lines: Sequence[Line]) -> Iterator[Sentence]:
        sentence_lists = self.split_sentences([segmentation.get_line_text(line) for line in lines])
        sentences: list[Line] = []
        paragraph_starts = set()  # the index in `sentences` of the start of each raw line
        unsplit_count = 0
        for line, sentence_texts in zip(lines, sentence_lists, strict=True):
            if isinstance(line, str):
                if sentence_texts:
                    paragraph_starts.add(len(sentences))
                sentences += sentence_texts
            elif not self.assigns.issuperset(line.graphs):
                sentences.append(line)
                unsplit_count += len(sentence_texts) > 1
            elif sentence_texts or line.metadata != NO_METADATA:
                sentences += segmentation.split_record(line, sentence_texts)
        if unsplit_count:
            logger.warning(
                "%d records of several sentences were not split, because they have a graph that "
                "the annotator does not replace",
                unsplit_count,
            )
        for index, sentence in enumerate(self._annotate_buffer(sentences)):
            if index in paragraph_starts:
                yield replace(sentence, metadata=segmentation.PARAGRAPH_METADATA)
            else:
                yield sentence

    def _tokenize(self, lines: Sequence[Line]) -> list[Sentence]:
        texts = [line for line in lines if isinstance(line, str) and not is_blank(line)]
        tokenized_texts: Iterator[Sentence] = map(split_words, texts)
        if texts and self.plan.parser:
            tokenized_texts = iter(segmentation.tokenize_lines(texts, self._tokenizing_parser))
        sentences = []
        for line in lines:
            if isinstance(line, Sentence):
                sentences.append(line)
            else:
                sentences.append(split_words(line) if is_blank(line) else next(tokenized_texts))
        return sentences

    def _remove_assigned_parts(self, line: Line) -> Line:
        """Return `line` without `assigns`. Predicates that are to be kept stay as its frame tag."""
        if isinstance(line, str):
            return line
        sentence = line.without(self.assigns)
        if not self.config.keep_predicates:
            return sentence
        frame_names = line.with_frames(line.frames).tags[FRAME]
        return replace(sentence, tags={**sentence.tags, FRAME: frame_names})

    def _require_predicates(self, lines: Sequence[Line]) -> None:
        if ROLES not in self.assigns or not any(map(_has_predicates, lines)):
            raise InputError(
                "--keep-predicates requires a role labeler, and a file with predicates; "
                "if the input is one, specify its --source-format"
            )

    def _require_component(
        self, component: Component | None, missing_parts: Set[str], flag: str
    ) -> Component:
        """Return `component`, the one for `flag`, if it produces `missing_parts`."""
        if component:
            missing_parts = missing_parts - component.assigns
            if self.config.parser:
                missing_parts = missing_parts - _OPTIONAL_TAGS
            if not missing_parts:
                return component
        missing_part = min(missing_parts - _OPTIONAL_TAGS or missing_parts)
        raise InputError(
            f"the model reads {missing_part!r}, which the input lacks; supply input that has it, "
            f"or specify an annotator that produces it: {flag} builtin or another"
        )


def _is_raw_text(line: Line) -> bool:
    return isinstance(line, str) and not is_blank(line)


def _has_predicates(line: Line) -> bool:
    return isinstance(line, Sentence) and has_frames(line)


def _find_incomplete(sentences: Sequence[Sentence], parts: Set[str]) -> list[int]:
    """Return the indices of the nonempty `sentences` that lack a graph or tag in `parts`."""
    return [
        index
        for index, sentence in enumerate(sentences)
        if sentence.words and not sentence.parts.issuperset(parts)
    ]


def _run_component(
    component: Component, parts: Set[str], sentences: list[Sentence], indices: Sequence[int]
) -> None:
    """Add the `parts` that `component` predicts to the `sentences` at `indices`, in place."""
    predictions = component.annotate([normalize_sentence(sentences[index]) for index in indices])
    for index, prediction in zip(indices, predictions, strict=True):
        sentences[index] = merge_prediction(sentences[index], prediction, parts)
