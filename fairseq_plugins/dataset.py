"""Our examples as fairseq datasets."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset
from fairseq.data.data_utils import batch_by_size
from fairseq.data.indexed_dataset import MMapIndexedDataset

from gcn_nmt.data.collation import pad_sequences
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.examples import Example
from gcn_nmt.data.graph_store import GraphStore
from gcn_nmt.models.head import ExampleEncoder
from gcn_nmt.tasks.records import LabeledExample
from gcn_nmt.tasks.translation.buckets import pad_to_bucket
from gcn_nmt.tasks.translation.encoding import TARGET
from gcn_nmt.tokenizers.base import IntArray

Sample = dict[str, Any]
"""A batch with the keys that fairseq expects. Ours is `sample["net_input"]["batch"]`."""
LineExamples = Sequence[Sequence[Example]]
"""For each line of text, the examples of its sentences."""


def build_sample(encoder: ExampleEncoder, examples: Sequence[Example]) -> Sample:
    """Collate `examples`. The sample also keeps them, for a search that batches them anew."""
    batch = encoder.collate(examples)
    net_input = {"src_tokens": batch["token_ids"], "src_lengths": batch["lengths"], "batch": batch}
    sample = {"net_input": net_input, "examples": examples, "nsentences": len(examples)}
    if TARGET not in batch["targets"]:
        return sample | {"ntokens": len(batch["tokens_per_node"])}
    targets = batch["targets"]
    net_input["prev_output_tokens"] = targets["prev_output_tokens"]
    return sample | {"target": targets[TARGET], "ntokens": len(targets["token_index"])}


def build_generation_sample(encoder: ExampleEncoder, examples: Sequence[Example]) -> Sample:
    """Return only what fairseq's commands print from, since the search collates for itself."""
    pad_id = encoder.schema.tokenizer.pad_id
    src_tokens = pad_sequences([example.encoding.token_ids for example in examples], pad_id)
    src_lengths = torch.tensor([example.token_count for example in examples])
    net_input = {"src_tokens": src_tokens, "src_lengths": src_lengths}
    sample = {"net_input": net_input, "examples": examples, "nsentences": len(examples)}
    if TARGET in examples[0].targets:
        sample["target"] = pad_sequences([example.targets[TARGET] for example in examples], pad_id)
    return sample


class _IndexDataset(FairseqDataset):
    """An item is only its index, and `collater` reads a whole batch."""

    sizes: IntArray

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> int:
        return int(index)

    def ordered_indices(self) -> IntArray:
        return _sort_by_size(self.sizes)

    def filter_indices_by_size(self, indices: IntArray, _: object) -> tuple[IntArray, list[int]]:
        return indices, []  # our models have no position limit

    def batch_by_size(
        self,
        indices: IntArray,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        required_batch_size_multiple: int = 1,
    ) -> list[IntArray]:
        """A sentence longer than `max_tokens` is a batch of its own, where fairseq would fail."""
        sizes = self.sizes[indices].clip(max=max_tokens or np.iinfo(np.int64).max)
        return batch_by_size(
            indices, None, sizes, max_tokens, max_sentences, required_batch_size_multiple
        )


class BinarizedDataset(_IndexDataset):
    """A split that is stored as fairseq's token files and a graph store."""

    for_generation = False
    pads_to_buckets = False

    def __init__(self, encoder: ExampleEncoder, directory: DatasetDirectory, split: str) -> None:
        schema = directory.schema
        self.encoder = encoder
        self.store = GraphStore(directory.get_split_prefix(split), schema.graphs, schema.tags)
        self.sources = MMapIndexedDataset(str(directory.get_token_prefix(split)))
        self.targets = None
        self.sizes = self.sources.sizes.astype(np.int64)
        if schema.languages:
            self.targets = MMapIndexedDataset(str(directory.get_token_prefix(split, side=1)))
            self.sizes = np.maximum(self.sizes, self.targets.sizes)

    def read_example(self, index: int) -> Example:
        """Return the example at `index`, with its target if the data is parallel."""
        example = self.store.read_example(index, self.sources[index].numpy())
        if self.targets is None:
            return example
        return replace(example, targets={TARGET: self.targets[index].numpy()})

    def collater(self, indices: Sequence[int]) -> Sample:
        if not indices:
            return {}
        build = build_generation_sample if self.for_generation else build_sample
        examples = [self.read_example(index) for index in indices]
        sample = build(self.encoder, examples)
        sample["id"] = torch.tensor(indices)
        if self.pads_to_buckets:
            schema = self.encoder.schema
            pad_ids = schema.tokenizer.pad_id, schema.target_tokenizer.pad_id
            sample["net_input"] = {"batch": pad_to_bucket(sample["net_input"]["batch"], *pad_ids)}
            del sample["examples"]  # a worker would pickle them
        return sample

    def ordered_indices(self) -> IntArray:
        """Sort by the longer side and then by the source, which leaves little padding on either."""
        return _sort_by_size(self.sources.sizes, self.sizes)


class RecordDataset(_IndexDataset):
    """Labeled examples in memory.

    Args:
        encoder: Collates the examples.
        items: The examples.
        symbols: The symbol that prints each item's reference, or None if they have none.
        is_training: Whether this is the set that a model trains on.
    """

    def __init__(
        self,
        encoder: ExampleEncoder,
        items: Sequence[LabeledExample],
        symbols: Sequence[int] | None,
        is_training: bool,
    ) -> None:
        self.encoder = encoder
        self.items = items
        self.symbols = None if symbols is None else torch.tensor(symbols)[:, None]
        self.is_training = is_training
        self.sizes = np.array([item.example.token_count for item in items])

    def collater(self, indices: list[int]) -> Sample:
        if not indices:
            return {}
        items = [self.items[index] for index in indices]
        return build_sample(self.encoder, [item.example for item in items]) | {
            "id": torch.tensor(indices),
            "items": items,
            "target": None if self.symbols is None else self.symbols[indices],
            "ntokens": len(indices),
            "is_training": self.is_training,
        }


class InteractiveDataset(_IndexDataset):
    """The lines of `fairseq-interactive`, which passes only a batch's tokens to the task.

    Args:
        line_examples: For each line, the examples of its sentences.
        pad_id: The source's padding token.
        constraints: fairseq's packed constraints, with a row for each line, or None.
        queue: Receives the `line_examples` of each batch, for the task to take.
    """

    can_reuse_epoch_itr_across_epochs = False  # else the task would cache every instance

    def __init__(
        self,
        line_examples: LineExamples,
        pad_id: int,
        constraints: torch.Tensor | None,
        queue: deque[LineExamples],
    ) -> None:
        self.line_examples = line_examples
        self.pad_id = pad_id
        self.constraints = constraints
        self.queue = queue
        self.token_ids = []
        for examples in line_examples:
            sentence_ids = [example.encoding.token_ids for example in examples]
            self.token_ids.append(np.concatenate(sentence_ids))
        self.sizes = np.array(list(map(len, self.token_ids)))

    def collater(self, indices: list[int]) -> Sample:
        self.queue.append([self.line_examples[index] for index in indices])
        src_tokens = pad_sequences([self.token_ids[index] for index in indices], self.pad_id)
        net_input = {"src_tokens": src_tokens, "src_lengths": torch.tensor(self.sizes[indices])}
        sample = {"net_input": net_input, "id": torch.tensor(indices)}
        if self.constraints is not None:
            sample["constraints"] = self.constraints[indices]
        return sample


def _sort_by_size(*sizes: IntArray) -> IntArray:
    """Return the indices sorted by the last of `sizes`, then by the others, then at random."""
    # fairseq's seed includes the epoch, so with it a resumed run would get other batches.
    shuffled = np.random.default_rng(0).permutation(len(sizes[0]))
    return shuffled[np.lexsort([key[shuffled] for key in sizes])]
