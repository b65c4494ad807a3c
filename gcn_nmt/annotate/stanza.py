"""Stanza's tokenizer, tagger, lemmatizer and parser, for any language that it supports."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from gcn_nmt.annotate.component import TokenizingParser, compute_sha256, import_optional
from gcn_nmt.annotate.config import STANZA
from gcn_nmt.data.inference import run_in_groups
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import SYNTAX, TOKEN, Arc, Sentence

_TAGS = ("lemma", "upos", "xpos", "feats")
_PARSING_PROCESSORS = "pos,lemma,depparse"
_CPU_BATCH_WORDS = 1000
_GPU_BATCH_WORDS = 5000  # Stanza's default, which exceeds a CPU's cache
_LONG_TOKEN_PLACEHOLDER = "<UNK>"  # Stanza's replacement for a long token, such as a URL


class StanzaParser(TokenizingParser):
    """Tokenizes, tags and parses with Stanza."""

    assigns = frozenset({SYNTAX, *_TAGS})

    def __init__(self, directory: str, language: str, device: torch.device) -> None:
        """Load `language`'s models from `directory`, or if it is empty, from Stanza's cache.

        Only in the second case are missing models downloaded.
        """
        self._stanza = import_optional("stanza", "stanza")
        self._directory = directory
        self._language = language
        self._device = device
        source_options: dict[str, Any] = {"download_method": "reuse_resources"}
        if directory:
            source_options = {"dir": directory, "download_method": None}
        try:
            self._pipeline = self._stanza.Pipeline(
                language,
                processors=f"tokenize,{_PARSING_PROCESSORS}",
                tokenize_no_ssplit=True,
                depparse_batch_size=2 * _GPU_BATCH_WORDS,  # so that it does not split our batches
                lemma_store_results=False,  # threads would share that cache without a lock
                device=str(device),
                logging_level="ERROR",
                **source_options,
            )
        except UnpicklingError:
            raise InputError(
                f"torch {torch.__version__} refuses to load Stanza's model for {language!r} "
                "safely; run pip install 'gcn-nmt[stanza]', which installs torch<2.16"
            ) from None
        except (KeyError, OSError, ValueError) as error:
            attempt = f"read from {directory}" if directory else "downloaded"
            raise InputError(
                f"no Stanza model for {language!r} could be {attempt} ({type(error).__name__}); "
                f"run stanza.download({language!r}, DIRECTORY) "
                "and specify --parser stanza:DIRECTORY"
            ) from None

    def compute_fingerprint(self) -> dict[str, str]:
        options = sorted(self._pipeline.config.items())
        paths = [Path(value) for key, value in options if key.endswith("_model_path")]
        fingerprint = {"kind": STANZA, "sha256": compute_sha256(paths), "language": self._language}
        if not self._directory:
            fingerprint["name"] = ""  # the default download, which needs no path to load again
        return fingerprint

    def tokenize(self, lines: Sequence[str]) -> list[Sentence]:
        documents = self._pipeline.bulk_process(list(lines), processors="tokenize")
        return list(map(_build_sentence, documents, lines))

    def find_sentence_starts(self, lines: Sequence[str]) -> list[list[int]]:
        # The copy shares the model, and leaves the pipeline's tokenizer at one sentence per line.
        splitter = copy.copy(self._pipeline.processors["tokenize"])
        splitter._config = splitter.config | {"no_ssplit": False}
        documents = [self._stanza.Document([], text=line) for line in lines]
        starts_by_line = []
        for document in splitter.bulk_process(documents):
            starts_by_line.append(
                [sentence.tokens[0].start_char for sentence in document.sentences]
            )
        return starts_by_line

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        def parse_group(indices: list[int]) -> Iterator[Sentence]:
            return self._parse_batch([sentences[index] for index in indices])

        lengths = [len(sentence.words) for sentence in sentences]
        max_words = _CPU_BATCH_WORDS if self._device.type == "cpu" else _GPU_BATCH_WORDS
        return run_in_groups(parse_group, lengths, max_words, self._device)

    def _parse_batch(self, sentences: Sequence[Sentence]) -> Iterator[Sentence]:
        rows_by_sentence = []
        for sentence in sentences:
            rows = [{"id": word_id, "text": word} for word_id, word in enumerate(sentence.words, 1)]
            rows_by_sentence.append(rows)
        document = self._stanza.Document(rows_by_sentence)
        parses = self._pipeline.process(document, _PARSING_PROCESSORS).sentences
        for sentence, parse in zip(sentences, parses, strict=True):
            tree = tuple(Arc(word.head - 1, word.id - 1, word.deprel) for word in parse.words)
            tags = {}
            for name in _TAGS:
                tags[name] = tuple(getattr(word, name) or "_" for word in parse.words)
            yield Sentence(sentence.words, {SYNTAX: tree}, tags)


def _build_sentence(document: Any, line: str) -> Sentence:
    """Return the words of `document`, the tokenization of `line`, with any multiword tokens."""
    words = []
    surface_tokens = []
    for token in document.iter_tokens():
        if token.text == _LONG_TOKEN_PLACEHOLDER:
            token.text = line[token.start_char : token.end_char]
            token.words[0].text = token.text
        words += [word.text for word in token.words]
        surface_tokens += [token.text] + [""] * (len(token.words) - 1)
    tags = {}
    if "".join(surface_tokens) != "".join(words):
        tags[TOKEN] = tuple(surface_tokens)
    return Sentence(tuple(words), {}, tags, line)
