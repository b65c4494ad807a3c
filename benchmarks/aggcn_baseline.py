"""Time C-AGGCN written from its equations in plain PyTorch, as the baseline of relations.py.

    python benchmarks/aggcn_baseline.py SEMEVAL_DATA_DIRECTORY

The authors' code does not run on a CPU. This network runs as theirs does: in fp32, on unsorted,
padded batches of 50, with plain SGD. The words and labels are random. The script prints the
examples per second of training, and then of inference, without the time of reading and batching.

Shapes: B examples, N words (padded), D = HIDDEN_SIZE.
"""

import random
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from gcn_nmt.formats.instances import read_instances
from gcn_nmt.graphs.instance import Instance

HIDDEN_SIZE = 300
NUM_HEADS = 3
NUM_LABELS = 19
VOCAB_SIZE = 1000
BATCH_SIZE = 50
BATCH_COUNT = 12
WARM_UP_BATCH_COUNT = 2
MASKED_VALUE = -1e9


class Batch(NamedTuple):
    """Padded examples. A mask is true for the words that it includes."""

    token_ids: Tensor  # [B, N]
    lengths: Tensor  # [B]
    adjacency: Tensor  # [B, N, N], the undirected tree
    word_mask: Tensor  # [B, N]
    entity_masks: list[Tensor]  # [B, N] for each entity


class DenseGCN(nn.Module):
    """Densely connected graph convolutions, each of which produces a slice of the output."""

    def __init__(self, num_sublayers: int) -> None:
        super().__init__()
        slice_size = HIDDEN_SIZE // num_sublayers
        self.sublayers = nn.ModuleList(
            nn.Linear(HIDDEN_SIZE + index * slice_size, slice_size)
            for index in range(num_sublayers)
        )
        self.dropout = nn.Dropout(0.3)

    def forward(self, adjacency: Tensor, hidden_states: Tensor) -> Tensor:
        """Map `hidden_states` [B, N, D] to the same shape, over `adjacency` [B, N, N]."""
        degrees = adjacency.sum(2, keepdim=True) + 1
        outputs = []
        for sublayer in self.sublayers:
            inputs = torch.cat([hidden_states, *outputs], 2)
            messages = sublayer(adjacency @ inputs) + sublayer(inputs)
            outputs.append((messages / degrees).relu())
        return self.dropout(torch.cat(outputs, 2)) + hidden_states


class BaselineModel(nn.Module):
    """A BiLSTM, two units over the tree, two over attention graphs, and a pooling classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCAB_SIZE, HIDDEN_SIZE)
        self.dropout = nn.Dropout(0.5)
        self.lstm = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE, batch_first=True, bidirectional=True)
        self.input_projection = nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE)
        self.query_key = nn.Linear(HIDDEN_SIZE, 2 * HIDDEN_SIZE)
        self.units = nn.ModuleList()
        self.head_projections = nn.ModuleList()
        for num_sublayers, num_heads in [(2, 1), (4, 1), (2, NUM_HEADS), (4, NUM_HEADS)]:
            self.units.append(nn.ModuleList(DenseGCN(num_sublayers) for _ in range(num_heads)))
            self.head_projections.append(nn.Linear(num_heads * HIDDEN_SIZE, HIDDEN_SIZE))
        self.output_projection = nn.Linear(len(self.units) * HIDDEN_SIZE, HIDDEN_SIZE)
        self.classifier = nn.Sequential(
            nn.Linear(3 * HIDDEN_SIZE, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, NUM_LABELS)
        )

    def forward(self, batch: Batch) -> Tensor:
        """Return the logits [B, NUM_LABELS]."""
        hidden_states = self._encode_words(batch)
        unit_outputs = []
        for heads, projection in zip(self.units, self.head_projections, strict=True):
            if len(heads) == 1:
                adjacencies = [batch.adjacency]
            else:
                adjacencies = self._compute_attention(hidden_states, batch.word_mask)
            head_outputs = [
                head(adjacency, hidden_states)
                for head, adjacency in zip(heads, adjacencies, strict=True)
            ]
            hidden_states = projection(torch.cat(head_outputs, 2))
            unit_outputs.append(hidden_states)
        hidden_states = self.output_projection(torch.cat(unit_outputs, 2))
        pooled_states = [
            hidden_states.masked_fill(~mask[..., None], MASKED_VALUE).amax(1)
            for mask in (batch.word_mask, *batch.entity_masks)
        ]
        return self.classifier(torch.cat(pooled_states, 1))

    def _encode_words(self, batch: Batch) -> Tensor:
        embeddings = self.dropout(self.embedding(batch.token_ids))
        packed_inputs = pack_padded_sequence(
            embeddings, batch.lengths, batch_first=True, enforce_sorted=False
        )
        packed_states, _ = self.lstm(packed_inputs)
        hidden_states, _ = pad_packed_sequence(packed_states, batch_first=True)
        return self.input_projection(self.dropout(hidden_states))

    def _compute_attention(self, hidden_states: Tensor, word_mask: Tensor) -> Sequence[Tensor]:
        """Return one weighted adjacency matrix [B, N, N] for each head."""
        projections = self.query_key(hidden_states).unflatten(2, (2, NUM_HEADS, -1))
        queries, keys = projections.permute(2, 0, 3, 1, 4)  # each [B, heads, N, D / heads]
        scores = queries @ keys.mT / queries.shape[-1] ** 0.5
        scores = scores.masked_fill(~word_mask[:, None, None], MASKED_VALUE)
        return scores.softmax(-1).unbind(1)


def collate_instances(instances: Sequence[Instance]) -> Batch:
    """Return a batch with the trees and the entities of `instances`, and random words."""
    lengths = torch.tensor([len(instance.sentence.words) for instance in instances])
    max_length = int(lengths.max())
    adjacency = torch.zeros(len(instances), max_length, max_length)
    entity_masks = torch.zeros(2, len(instances), max_length, dtype=torch.bool)
    for row, instance in enumerate(instances):
        for head, dependent, _ in instance.sentence.graphs["syn"]:
            if head >= 0:  # the root's head is negative
                adjacency[row, head, dependent] = 1
                adjacency[row, dependent, head] = 1
        for entity_index, entity in enumerate(instance.entities):
            entity_masks[entity_index, row, entity.start : entity.end] = True
    token_ids = torch.randint(VOCAB_SIZE, (len(instances), max_length))
    word_mask = torch.arange(max_length) < lengths[:, None]
    return Batch(token_ids, lengths, adjacency, word_mask, list(entity_masks))


def train_step(model: BaselineModel, optimizer: torch.optim.Optimizer, batch: Batch) -> None:
    logits = model(batch)
    optimizer.zero_grad()
    targets = torch.randint(NUM_LABELS, (len(logits),))
    nn.functional.cross_entropy(logits, targets).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 5)
    optimizer.step()


def measure_speed(step: Callable[[Batch], object], batches: Sequence[Batch]) -> float:
    """Return the examples per second of `step` on the `batches` that follow the warm-up."""
    for batch in batches[:WARM_UP_BATCH_COUNT]:
        step(batch)
    timed_batches = batches[WARM_UP_BATCH_COUNT:]
    start_time = time.perf_counter()
    for batch in timed_batches:
        step(batch)
    return BATCH_SIZE * len(timed_batches) / (time.perf_counter() - start_time)


def main(data_directory: Path) -> None:
    batch_count = WARM_UP_BATCH_COUNT + BATCH_COUNT
    instances = list(read_instances(data_directory / "train.jsonl"))
    sample = random.Random(0).sample(instances, BATCH_SIZE * batch_count)
    batches = [collate_instances(sample[index::batch_count]) for index in range(batch_count)]
    model = BaselineModel()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    print(measure_speed(partial(train_step, model, optimizer), batches))
    model.eval()
    with torch.no_grad():
        print(measure_speed(model, batches))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
