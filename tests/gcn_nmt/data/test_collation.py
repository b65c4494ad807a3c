import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc, InputError, Sentence, batch_sentences
from gcn_nmt.data.collation import collate
from gcn_nmt.data.examples import Example
from gcn_nmt.data.graph_store import GraphStore, GraphStoreWriter
from gcn_nmt.data.inference import batch_by_length
from gcn_nmt.tokenizers.word_level import WordLevelTokenizer

TOKENIZER = WordLevelTokenizer([])
PAD_ID = TOKENIZER.pad_id


@st.composite
def draw_example(draw):
    words = draw(st.lists(st.lists(st.integers(4, 99), min_size=1, max_size=3), max_size=5))
    positions = st.integers(0, max(len(words) - 1, 0))
    arc = st.tuples(positions | st.just(ROOT), positions, st.integers(0, 300))
    arcs = np.array(draw(st.lists(arc, max_size=2 * len(words))), dtype=int).reshape(-1, 3)
    return Example(TOKENIZER.join_words(words), {"g": arcs}, {"t": np.arange(len(words))})


EXAMPLE_LISTS = st.lists(draw_example(), min_size=1, max_size=4)


def convert_to_lists(example):
    return [array.tolist() for array in (*example.encoding, example.arcs["g"], example.tags["t"])]


@given(EXAMPLE_LISTS)
def test_collate_equals_loop(examples):
    batch = collate(examples, PAD_ID)
    length = batch["token_ids"].shape[1]
    offset = 0
    edges = []
    alignment = []
    nodes = []
    for row, example in enumerate(examples):
        token_ids, word_ids, arcs, tags = convert_to_lists(example)
        assert batch["token_ids"][row].tolist() == token_ids + [PAD_ID] * (length - len(token_ids))
        for position, word in enumerate(word_ids[:-1]):
            alignment.append([row * length + position, offset + word])
        for head, dependent, label in arcs:
            if head != ROOT:
                edges.append((offset + head, offset + dependent, label))
        nodes += [(row, word, word_ids.count(word)) for word in tags]
        offset += len(tags)
    edge_columns = [*batch["edge_index"]["g"].tolist(), batch["edge_type"]["g"].tolist()]
    assert list(zip(*edge_columns, strict=True)) == edges
    assert batch["alignment"].T.tolist() == alignment
    node_keys = ("node_batch_index", "node_positions", "tokens_per_node")
    assert list(zip(*(batch[key].tolist() for key in node_keys), strict=True)) == nodes


@given(EXAMPLE_LISTS, st.integers(1, 30), st.integers(1, 4))
def test_batch_by_length_covers_each_example_within_limit(examples, max_tokens, num_workers):
    groups = batch_by_length([example.token_count for example in examples], max_tokens, num_workers)
    assert sorted(index for group in groups for index in group) == list(range(len(examples)))
    for group in groups:
        batch = collate([examples[index] for index in group], PAD_ID)
        assert len(group) == 1 or batch["token_ids"].numel() <= max_tokens


@given(st.lists(st.integers(1, 20), min_size=1), st.integers(1, 4))
def test_batch_by_length_balances_workers(lengths, num_workers):
    groups = batch_by_length(lengths, 10**6, num_workers)
    loads = [sum(lengths[index] for index in group) for group in groups]
    assert len(loads) <= num_workers
    assert loads == sorted(loads, reverse=True)
    assert loads[0] < sum(lengths) / num_workers + max(lengths)


@given(EXAMPLE_LISTS)
def test_graph_store_round_trip(tmp_path_factory, examples):
    prefix = tmp_path_factory.mktemp("store") / "train"
    writer = GraphStoreWriter(prefix, ["g"], ["t"])
    for example in examples:
        writer.add(example)
    writer.close()
    store = pickle.loads(pickle.dumps(GraphStore(prefix, ["g"], ["t"])))  # as a worker receives it
    for index, expected in enumerate(examples):
        actual = store.read_example(index, expected.encoding.token_ids)
        assert convert_to_lists(actual) == convert_to_lists(expected)


def test_slice_words_keeps_inner_arcs():
    arcs = np.array([[0, 1, 7], [2, 1, 8], [ROOT, 2, 9], [2, 3, 6]])
    encoding = TOKENIZER.join_words([[4], [5, 6], [7], [8]])
    actual = Example(encoding, {"g": arcs}, {"t": np.arange(4)}).slice_words(1, 3)
    assert convert_to_lists(actual) == [[5, 6, 7, 2], [0, 0, 1, -1], [[1, 0, 8]], [1, 2]]


def test_batch_sentences_numbers_words_through_batch():
    first = Sentence(("Dogs", "run"), {"syn": (Arc(1, 0, "nsubj"), Arc(ROOT, 1, "root"))})
    second = Sentence(("Go", "!"), {"syn": (Arc(0, 1, "punct"),)})
    actual = batch_sentences([first, second], {"syn": ["root", "nsubj"]})
    assert actual.words == ["Dogs", "run", "Go", "!"]
    assert actual.edge_index["syn"].tolist() == [[1, 2], [0, 3]]
    assert actual.edge_type["syn"].tolist() == [2, 0]
    assert actual.batch.tolist() == [0, 0, 1, 1]
    with pytest.raises(InputError, match=r"sentences\[0\] has no graph 'sem'"):
        batch_sentences([first], {"sem": []})
