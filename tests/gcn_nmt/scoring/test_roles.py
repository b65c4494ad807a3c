import pytest

from gcn_nmt import InputError, Sentence
from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.graphs.sentence import Frame
from gcn_nmt.scoring.roles import match_frames, score_roles

SENTENCE = Sentence(tuple("abcdefg"))
GOLD_FRAME = Frame(0, "a.01", ((1, "A0"), (2, "A1"), (6, "AM-TMP")))
GOLD = SENTENCE.with_frames([GOLD_FRAME])


@pytest.fixture
def score_sentences(tmp_path):
    def score_sentences(gold, predicted):
        for name, sentences in (("gold.conllu", gold), ("predicted.conllu", predicted)):
            with (tmp_path / name).open("w") as file:
                write_sentences(sentences, file)
        return score_roles(tmp_path / "gold.conllu", tmp_path / "predicted.conllu")

    return score_sentences


def get_f1_scores(table):
    return {name: round(row["f1"]) for name, row in table.items() if row["gold"]}


def test_score_roles_counts_a_sense_as_one_dependency(score_sentences):
    """With a wrong sense and one wrong role, 2 of 4 dependencies are correct."""
    frame = Frame(0, "a.02", ((1, "A0"), (2, "A1"), (6, "AM-LOC")))
    report = score_sentences([GOLD], [SENTENCE.with_frames([frame])])
    expected = {"labelled": 50, "arguments": 67, "senses": 0, "predicates": 100}
    assert get_f1_scores(report["all"]) == expected
    assert get_f1_scores(report["roles"]) == {"A0": 100, "A1": 100, "AM-TMP": 0}
    assert get_f1_scores(report["distances"]) == {"1": 100, "2": 100, "5-7": 0}


def test_score_roles_skips_unannotated_sentences(score_sentences):
    assert score_sentences([GOLD, SENTENCE], [GOLD, GOLD])["all"]["labelled"]["f1"] == 100


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("sell.01", "other.1", 1),
        ("sell.01", "01", 1),
        ("sell.01", "sell.02", 0),
        ("sell.a1", "other.a1", 1),
        ("u.s.01", "u.s.01", 1),
        ("u.s.01", "u.k.01", 0),
        ("u.s.01", "us.01", 0),
        ("u.s.01", "u.s.1", 0),
        (".01", "sell.01", 0),
        ("v-w1f1", "v-w2f1", 0),
    ],
)
def test_match_frames_splits_a_roleset_only_at_a_single_dot(gold, predicted, expected):
    senses, _ = match_frames([Frame(0, gold, ())], [Frame(0, predicted, ())])
    assert senses.correct == expected


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([SENTENCE] * 2, "has 1 sentences and"),
        ([Sentence(("z",))], "predicted.conllu:3: the words"),
    ],
)
def test_score_roles_refuses_other_sentences(score_sentences, predicted, message):
    with pytest.raises(InputError, match=message):
        score_sentences([GOLD], predicted)
