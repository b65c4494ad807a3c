"""The interface of every parser and role labeler."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from gcn_nmt.annotate.chunking import map_chunks
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import Sentence

_MAX_CHUNK_TOKENS = 200  # about the length of the longest training sentences


class Component(ABC):
    """A model that annotates sentences. Its input is normalized, and never blank."""

    assigns: frozenset[str]
    """The graphs and tags that it produces."""
    requires: frozenset[str] = frozenset()
    """The graphs and tags that it reads."""

    @abstractmethod
    def compute_fingerprint(self) -> dict[str, str]:
        """Return its "kind", the "sha256" of its files, and any "name" or "language" to load."""

    @abstractmethod
    def annotate(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return the words of each of `sentences`, with the graphs and tags in `assigns`.

        A role labeler keeps the predicates of a sentence that has a `frame` tag.
        """


class Parser(Component):
    """A component that parses a long sentence in chunks, since a tree's cost is quadratic."""

    def annotate(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return map_chunks(self.parse, sentences, self.count_tokens, _MAX_CHUNK_TOKENS)

    def count_tokens(self, word: str) -> int:
        """Return the number of the model's input tokens for `word`."""
        return 1

    @abstractmethod
    def parse(self, sentences: Sequence[Sentence]) -> Iterable[Sentence]:
        """As `annotate`, for `sentences` that are no longer than a chunk."""


class TokenizingParser(Parser):
    """A parser with its own models for splitting text."""

    @abstractmethod
    def tokenize(self, lines: Sequence[str]) -> list[Sentence]:
        """Return the words of each of `lines`."""

    @abstractmethod
    def find_sentence_starts(self, lines: Sequence[str]) -> list[list[int]]:
        """Return, for each of `lines`, the character offset at which each sentence starts."""


def compute_sha256(paths: Iterable[Path]) -> str:
    """Return the SHA-256 of the concatenated contents of the files at `paths`."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def import_optional(module: str, extra: str) -> Any:
    """Import `module`, which the optional dependency group `extra` installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(f"{module} is not installed; run pip install 'gcn-nmt[{extra}]'") from None
