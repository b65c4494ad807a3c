"""A validated parallel corpus, before and after annotation. It is streamed, never in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Self

from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import Line, split_words
from gcn_nmt.graphs.sentence import ROLES, Sentence, is_blank
from preprocess.shards import Shard
from preprocess.translation.corpus_files import CorpusFiles


@dataclass(frozen=True)
class Corpus:
    """Iterating yields the annotator's input: each source line, or its parse from a file.

    Attributes:
        files: The input files.
        pair_count: The number of pairs, including empty ones.
        graph_names: The graphs that the files supply for at least one sentence.
        tag_names: Likewise, the tags.
        has_extra_nodes: Whether a sentence has a node that is not a word.
    """

    files: CorpusFiles
    pair_count: int
    graph_names: frozenset[str]
    tag_names: frozenset[str]
    has_extra_nodes: bool

    @classmethod
    def scan(cls, files: CorpusFiles) -> Self:
        """Read every file once, so that any input error is raised before annotation starts."""
        graph_names = {ROLES} if files.annotations.roles else set()
        tag_names = set[str]()
        has_extra_nodes = False
        source_count = 0
        last_nonblank_source = 0
        for source_count, line in enumerate(files.annotations.validate(files.read_sources()), 1):
            if isinstance(line, Sentence):
                graph_names.update(line.graphs)
                tag_names.update(line.tags)
                has_extra_nodes |= bool(line.extra_nodes)
            is_nonblank = bool(line.words) if isinstance(line, Sentence) else not is_blank(line)
            if is_nonblank:
                last_nonblank_source = source_count

        target_count = 0
        last_nonblank_target = 0
        for target_count, target in enumerate(files.read_targets(), 1):
            if target:
                last_nonblank_target = target_count

        if source_count == 1 and isinstance(line, str):
            _reject_carriage_returns(line, files.source)
        if target_count == 1:
            _reject_carriage_returns(target, files.target)
        pair_count = min(source_count, target_count)  # one side may have more final blank lines
        if pair_count < max(last_nonblank_source, last_nonblank_target):
            raise InputError(
                f"{files.source} has {source_count:,} sentences and {files.target} has "
                f"{target_count:,}; expected one translation for each sentence"
            )
        if not pair_count:
            raise InputError(f"{files.source} is empty; expected at least one sentence")
        return cls(files, pair_count, frozenset(graph_names), frozenset(tag_names), has_extra_nodes)

    def __iter__(self) -> Iterator[Line]:
        lines = self.files.annotations.attach_parses(self.files.read_sources())
        return islice(lines, self.pair_count)

    def read_source_texts(self) -> Iterator[str]:
        """Yield the text of each source."""
        return map(get_text, islice(self.files.read_sources(), self.pair_count))

    def read_targets(self) -> Iterator[str]:
        """Yield each target line."""
        return islice(self.files.read_targets(), self.pair_count)


@dataclass(frozen=True)
class AnnotatedCorpus:
    """A corpus with the annotator's output, or with no `shards` if no model had anything to add."""

    corpus: Corpus
    shards: Sequence[Shard] | None

    def read_sources(self) -> Iterator[Sentence]:
        """Yield each source with all its annotations."""
        return self.corpus.files.annotations.attach_roles(self.sample_sources(step=1))

    def read_pairs(self) -> Iterator[tuple[Sentence, str]]:
        """Yield each source with its target."""
        return zip(self.read_sources(), self.corpus.read_targets(), strict=True)

    def sample_sources(self, step: int) -> Iterator[Sentence]:
        """Yield about one source in `step`, without the roles of an annotation file."""
        if self.shards is not None:
            return chain.from_iterable(shard.read(step) for shard in self.shards)
        lines = islice(self.corpus, 0, None, step)
        return (split_words(line) if isinstance(line, str) else line for line in lines)


def get_text(line: Line) -> str:
    """Return the original text of `line`, or else its tokens joined by spaces."""
    if isinstance(line, str):
        return line
    return line.text or " ".join(line.tokens)


def _reject_carriage_returns(only_line: str, path: Path) -> None:
    if "\r" in only_line:
        raise InputError(f"{path}: lines end in CR alone; save the file with LF")
