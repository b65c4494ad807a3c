"""The token files, graph store and reference text of one split of translation data."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.examples import Example, encode_graphs, encode_tags
from gcn_nmt.data.graph_store import MAX_LABELS, GraphStoreWriter
from gcn_nmt.data.labels import LabelVocabulary
from gcn_nmt.errors import InputError
from gcn_nmt.formats.sentence_splitter import split_sentences
from gcn_nmt.graphs.sentence import EXTRA_NODES, MAX_EXTRA_NODES, Sentence, is_blank
from preprocess.token_writer import TokenWriter
from preprocess.translation.config import LengthLimits
from preprocess.translation.corpus import get_text
from preprocess.translation.statistics import SplitStatistics

_MAX_SENTENCE_SPLITTING_SAMPLE = 10_000


@dataclass(frozen=True)
class SplitWriter:
    """Writes splits. Only the training set loses pairs.

    Attributes:
        directory: The destination, whose schema has the tokenizers and the tags.
        arc_labels: The label vocabulary of each graph to store. Unless the schema has that graph,
            the labels of training pairs are added to it.
        limits: The lengths above which a training pair is dropped.
    """

    directory: DatasetDirectory
    arc_labels: Mapping[str, LabelVocabulary]
    limits: LengthLimits

    def write(
        self, split: str, pairs: Iterable[tuple[Sentence, str]], pair_count: int
    ) -> SplitStatistics:
        """Write the `pair_count` (source, target) `pairs` of `split`, and return their counts."""
        schema = self.directory.schema
        prefix = self.directory.get_split_prefix(split)
        is_training = split == "train"
        tokenizer = schema.target_tokenizer
        encode_target = tokenizer.encode if is_training else tokenizer.encode_reference
        sample_step = ceil(pair_count / _MAX_SENTENCE_SPLITTING_SAMPLE)
        multi_sentence_flags = []
        statistics = SplitStatistics()
        with ExitStack() as stack:
            source_writer = TokenWriter(
                self.directory.get_token_prefix(split), len(schema.source_tokenizer)
            )
            stack.enter_context(closing(source_writer))
            target_prefix = self.directory.get_token_prefix(split, side=1)
            target_writer = TokenWriter(target_prefix, len(schema.target_tokenizer))
            stack.enter_context(closing(target_writer))
            graph_writer = GraphStoreWriter(prefix, self.arc_labels, schema.tags)
            stack.enter_context(closing(graph_writer))
            if not is_training:
                reference_path = Path(f"{prefix}.reference.txt")
                references = stack.enter_context(
                    reference_path.open("w", encoding="utf-8", newline="")
                )

            for source, target in pairs:
                encoding = schema.source_tokenizer.encode_sentence(source)
                target_ids = encode_target(target)
                token_count = max(len(encoding.token_ids), len(target_ids))
                if not is_training:
                    references.write(target + "\n")
                elif not source.words or is_blank(target):
                    statistics.dropped["empty"] += 1
                    continue
                elif self.limits.is_exceeded(source, target, token_count):
                    statistics.dropped["too long"] += 1
                    continue
                else:
                    self._add_arc_labels(source)

                source_writer.add(encoding.token_ids)
                target_writer.add(target_ids)
                arcs = encode_graphs(source, self.arc_labels, self.arc_labels)
                tags = encode_tags(source, schema.tags, schema.labels)
                graph_writer.add(Example(encoding, arcs, tags))
                if statistics.pairs % sample_step == 0:
                    sentences = split_sentences(get_text(source), schema.languages[0])
                    multi_sentence_flags.append(len(sentences) > 1)
                statistics.add(source, len(encoding.token_ids), self.arc_labels, schema.tags)

        if not statistics.pairs:
            raise InputError(
                "every training pair is empty or longer than --max-length or --max-words"
            )
        multi_sentence_fraction = sum(multi_sentence_flags) / len(multi_sentence_flags)
        statistics.multi_sentence_pairs = round(multi_sentence_fraction * statistics.pairs)
        return statistics

    def _add_arc_labels(self, source: Sentence) -> None:
        labels = source.list_labels()
        for name, vocabulary in self.arc_labels.items():
            # Node labels are an open class, so those that do not fit the store stay unknown.
            is_full = name == EXTRA_NODES and len(vocabulary) + MAX_EXTRA_NODES > MAX_LABELS
            if name not in self.directory.schema.graphs and not is_full:
                vocabulary.add(labels.get(name, ()))
