"""End-to-end scores of entities and relations."""

import json

import pytest

from gcn_nmt import InputError
from gcn_nmt.scoring.relation_triples import evaluate_relation_files, score_triples

GOLD = [
    {
        "tokens": ["Ana", "joined", "Acme", "."],
        "entities": [[0, 1, "Peop"], [2, 3, "Org"]],
        "relations": [[0, 1, "Work_For"]],
    },
    {
        "tokens": ["Bo", "left", "Rome", ",", "Italy"],
        "entities": [[0, 1, "Peop"], [2, 3, "Loc"], [4, 5, "Loc"]],
        "relations": [[0, 1, "Live_In"], [1, 2, "Located_In"]],
    },
]
# One record for both sentences. Acme has the wrong type, and Located_In the wrong direction.
PREDICTION = {
    "text": "Ana joined Acme.  Bo left Rome, Italy",
    "entities": [
        [0, 3, "Peop"],
        [11, 15, "Loc"],
        [18, 20, "Peop"],
        [26, 30, "Loc"],
        [32, 37, "Loc"],
    ],
    "relations": [
        {"head": 0, "tail": 1, "type": "Work_For", "probability": 0.6},
        {"head": 2, "tail": 3, "type": "Live_In", "probability": 0.7},
        {"head": 4, "tail": 3, "type": "Located_In", "probability": 0.9},
        {"head": 2, "tail": 4, "type": "Live_In", "probability": 0.1},
    ],
}


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "gold").write_text(json.dumps(GOLD))
    (tmp_path / "predicted").write_text(json.dumps(PREDICTION))
    return tmp_path / "gold", tmp_path / "predicted"


def get_counts(scores):
    return scores["correct"], scores["gold"], scores["predicted"]


def test_strict_score_needs_the_types_and_the_direction(paths):
    scores = score_triples(*paths)
    assert get_counts(scores["entities"]) == (4, 5, 5)
    assert get_counts(scores["strict"]) == (1, 3, 4)
    assert get_counts(scores["boundaries"]) == (2, 3, 4)
    assert get_counts(scores["relations"]["Live_In"]) == (1, 1, 2)
    assert get_counts(scores["entity_types"]["Org"]) == (0, 1, 0)
    assert (scores["best_threshold"], scores["best_threshold_f1"]) == (0.7, 40)


def test_evaluator_counts_by_gold_record(paths):
    evaluation = evaluate_relation_files(paths[0], paths)
    assert evaluation.runs[paths[0]].counts.tolist() == [[1, 1, 1], [2, 2, 2]]
    assert evaluation.runs[paths[1]].counts.tolist() == [[0, 1, 1], [1, 2, 3]]
    assert evaluation.gold[0] == "Work_For(Ana, Acme)"


def test_score_refuses_another_text_and_gold_without_entities(paths):
    gold, predicted = paths
    gold.write_text(json.dumps(GOLD).replace("left", "likes"))
    with pytest.raises(InputError, match=r"'eftRome,Italy' where example 2 of --gold has 'ikes"):
        score_triples(gold, predicted)
    gold.write_text("<e1>a</e1> <e2>b</e2>\tr")
    with pytest.raises(InputError, match="specify a --gold that does"):
        score_triples(gold, predicted)
