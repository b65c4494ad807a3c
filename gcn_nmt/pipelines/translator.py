"""Translation of raw text or of annotated sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple, overload

import torch

from gcn_nmt.annotate.chunking import map_flattened
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.examples import Example
from gcn_nmt.data.shortlist import Shortlist
from gcn_nmt.errors import InputError
from gcn_nmt.formats.documents import convert_document
from gcn_nmt.formats.raw_text import Line, is_single_line
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.models.alignment import build_membership_matrix
from gcn_nmt.models.decoders.base import TranslationModel, shift_right
from gcn_nmt.models.generation import MAX_BEAM, BeamSearchConfig
from gcn_nmt.pipelines.base import Pipeline
from gcn_nmt.pipelines.decoding import SearchResults, search_examples, search_lines, split_lines
from gcn_nmt.pipelines.inspection import (
    Attention,
    Gate,
    Inspection,
    inspect_encoder,
    join_inspections,
    require_inspectable_length,
)
from gcn_nmt.pipelines.reading import map_buffers
from gcn_nmt.tasks.translation import SPEC
from gcn_nmt.tasks.translation.encoding import TranslationEncoder

_MAX_INSPECTED_TOKENS = 2000  # an inspected sentence is decoded without chunking


class Translation(NamedTuple):
    """One hypothesis for one input line."""

    text: str
    score: float
    """Its natural log probability, divided by its token count to the power `lenpen`.

    For a line of several sentences or chunks, it is the mean of their scores.
    """


class _AnnotatedLine(NamedTuple):
    """The sentences of one input line, before and after annotation."""

    inputs: list[Line]
    sentences: list[Sentence]


class Translator(Pipeline[TranslationModel, TranslationEncoder]):
    """Translates raw text, or `Sentence`s with their own graphs.

    >>> translator = Translator.load("checkpoints/checkpoint_best.pt")
    >>> translator("A dog runs.")
    'Ein Hund rennt.'

    The methods share these parameters:
        beam: The beam size.
        lenpen: The length penalty. A value above 1 favors longer translations.
        split_sentences: Whether to translate each sentence of a line separately, and join the
            results. By default true, unless many training sources had several sentences.
        shortlist: Whether to search only the checkpoint's lexical shortlist, if it has one.
    """

    task = SPEC.name

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self,
        line: Line,
        beam: int = 5,
        lenpen: float = 1.0,
        split_sentences: bool | None = None,
        shortlist: bool = True,
    ) -> str: ...
    @overload
    def __call__(
        self,
        line: Iterable[Line],
        beam: int = 5,
        lenpen: float = 1.0,
        split_sentences: bool | None = None,
        shortlist: bool = True,
    ) -> list[str]: ...
    def __call__(
        self,
        line: Line | Iterable[Line],
        beam: int = 5,
        lenpen: float = 1.0,
        split_sentences: bool | None = None,
        shortlist: bool = True,
    ) -> str | list[str]:
        """Return the translation of one line, or a list of translations for several."""
        if is_single_line(line):
            return next(self.translate([line], beam, lenpen, split_sentences, shortlist))
        return list(self.translate(line, beam, lenpen, split_sentences, shortlist))

    def translate(
        self,
        lines: Iterable[Line],
        beam: int = 5,
        lenpen: float = 1.0,
        split_sentences: bool | None = None,
        shortlist: bool = True,
    ) -> Iterator[str]:
        """Yield one translation for each of `lines`, in order, reading ahead to fill batches.

        An invalid line raises `InputError` after the translations of all earlier lines.
        """
        for [best] in self.nbest(lines, 1, beam, lenpen, split_sentences, shortlist):
            yield best.text

    def nbest(
        self,
        lines: Iterable[Line],
        count: int,
        beam: int = 5,
        lenpen: float = 1.0,
        split_sentences: bool | None = None,
        shortlist: bool = True,
    ) -> Iterator[list[Translation]]:
        """Yield up to `count` translations for each of `lines`, best first.

        The beam size is at least `count`. The k-th translation of a line joins the k-th
        hypotheses of its sentences.
        """
        if isinstance(lines, str):
            raise TypeError("lines is one string; pass a list, or call the translator itself")
        if not 1 <= count <= MAX_BEAM:
            raise InputError(f"--nbest is {count}; expected 1 to {MAX_BEAM}")
        requested_config = BeamSearchConfig(beam, lenpen)  # validates `beam`
        config = replace(requested_config, beam=max(beam, count))
        search = partial(self._search, config=config, use_shortlist=shortlist)
        annotate_lines = partial(self._annotate_lines, split_sentences=split_sentences)
        decode = self._schema.target_tokenizer.decode
        self._label_coverage.reset_counts()
        for annotated_lines in map_buffers(annotate_lines, lines):
            line_examples = self._encode_lines(annotated_lines)
            for hypotheses in search_lines(search, line_examples, self._metadata):
                yield [
                    Translation(decode(hypothesis.token_ids), hypothesis.score)
                    for hypothesis in hypotheses[:count]
                ]

    def gates(self, line: Line, split_sentences: bool | None = None) -> list[Gate]:
        """Return the gates of each gated layer on each arc, in the first model of an ensemble."""
        inspections = []
        for sentence, example in self._encode_for_inspection(line, split_sentences):
            inspections.append(self._inspect_source(sentence, self._build_batch(example)))
        return list(join_inspections(inspections).gates)

    def inspect(self, line: Line, split_sentences: bool | None = None) -> Inspection:
        """Return the translation of `line`, and the first model's gates and attention."""
        inspections = []
        for sentence, example in self._encode_for_inspection(line, split_sentences):
            batch = self._build_batch(example)
            inspection = self._inspect_source(sentence, batch)
            [[best, *_]] = self._search([example], BeamSearchConfig())
            translation = self._schema.target_tokenizer.decode(best.token_ids)
            decoder_attention = self._compute_decoder_attention(sentence, batch, best.token_ids)
            attention = [*inspection.attention, decoder_attention]
            inspections.append(inspection._replace(output=translation, attention=attention))
        return join_inspections(inspections)

    def _annotate_lines(
        self, lines: list[Line], split_sentences: bool | None
    ) -> list[_AnnotatedLine]:
        line_inputs = split_lines(lines, self._annotator, self._metadata, split_sentences)
        line_sentences = map_flattened(self._annotate, line_inputs)
        return list(map(_AnnotatedLine, line_inputs, line_sentences))

    def _encode_lines(self, lines: Sequence[_AnnotatedLine]) -> list[list[Example]]:
        """Check the arc labels of `lines`, and return each line's examples."""
        inputs = chain.from_iterable(line.inputs for line in lines)
        sentences = chain.from_iterable(line.sentences for line in lines)
        self._check_labels(inputs, sentences)
        encode_example = self._example_encoder.encode_example
        return [list(map(encode_example, line.sentences)) for line in lines]

    def _search(
        self, examples: list[Example], config: BeamSearchConfig, use_shortlist: bool = True
    ) -> SearchResults:
        encoder = self._example_encoder
        shortlist = self._shortlist if use_shortlist else None
        return search_examples(self._models, encoder, examples, config, self._precision, shortlist)

    @cached_property
    def _shortlist(self) -> Shortlist | None:
        content = self._metadata.shortlist
        return Shortlist.from_bytes(content) if content else None

    def _encode_for_inspection(
        self, line: Line, split_sentences: bool | None
    ) -> Iterator[tuple[Sentence, Example]]:
        """Yield each annotated sentence of `line` with its example."""
        line = convert_document(line)
        require_inspectable_length(line)
        [annotated_line] = self._annotate_lines([line], split_sentences)
        self._label_coverage.reset_counts()
        [examples] = self._encode_lines([annotated_line])
        for sentence, example in zip(annotated_line.sentences, examples, strict=True):
            require_inspectable_length(sentence)  # another tokenizer may find more words
            if example.token_count > _MAX_INSPECTED_TOKENS:
                raise InputError(
                    f"the input has {example.token_count:,} tokens, and the limit for gates and "
                    f"attention is {_MAX_INSPECTED_TOKENS:,}; specify a shorter input"
                )
            yield sentence, example

    def _inspect_source(self, sentence: Sentence, batch: Batch) -> Inspection:
        return inspect_encoder(self._models[0].encoder, self._schema, sentence, batch)

    @torch.no_grad()
    def _compute_decoder_attention(
        self, sentence: Sentence, batch: Batch, target_ids: list[int]
    ) -> Attention:
        """Return the attention of each of `target_ids` to each word and to the end of the source.

        It is the mean over the heads of the last decoder layer, summed over each word's tokens.
        """
        model = self._models[0]
        tokenizer = self._schema.target_tokenizer
        target = torch.tensor([target_ids], device=self._device)
        decoder_output = model.decode(shift_right(target, tokenizer.eos_id), model.encode(batch))
        token_weights = decoder_output.attention[0].mean(0)  # [target tokens, source tokens]
        membership = build_membership_matrix(batch)[0, :, : len(sentence.words)]
        weights = torch.column_stack([token_weights @ membership, token_weights[:, -1]])
        rows = [tokenizer.symbols[token_id] for token_id in target_ids]
        columns = [*sentence.words, tokenizer.symbols[tokenizer.eos_id]]
        return Attention("Decoder", rows, columns, weights.tolist())
