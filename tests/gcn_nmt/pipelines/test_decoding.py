from pathlib import Path

import pytest

from gcn_nmt import Sentence
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.models.generation import Hypothesis
from gcn_nmt.pipelines.decoding import get_chunk_limit, search_lines

MODEL = Path(__file__).parents[2] / "fixtures" / "format1" / "checkpoint_last.pt"


@pytest.mark.parametrize(
    "words",
    [("q" * 8000,), ("A", "猫" * 500, "dog", "."), ("dog",) * 200],
    ids=["one word", "long word in a sentence", "many words"],
)
def test_search_lines_bounds_each_chunk_and_loses_no_token(words):
    metadata = read_checkpoint(MODEL).metadata
    example = metadata.build_example_encoder().encode_example(Sentence(words))
    chunk_lengths = []

    def copy_sources(chunks):
        token_rows = [chunk.encoding.token_ids.tolist() for chunk in chunks]
        chunk_lengths.extend(map(len, token_rows))
        return [[Hypothesis(row, [0.0] * len(row), 0.0)] for row in token_rows]

    [[hypothesis]] = search_lines(copy_sources, [[example]], metadata)
    assert hypothesis.token_ids == example.encoding.token_ids.tolist()
    assert max(chunk_lengths) <= get_chunk_limit(metadata)
