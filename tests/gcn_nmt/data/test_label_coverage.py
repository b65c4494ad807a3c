import pytest

from gcn_nmt import ROOT, Arc, InputError, Sentence
from gcn_nmt.data.label_coverage import LabelCoverage, check_label_coverage

KNOWN_LABELS = {"syn": ["nsubj", "obj"]}


def build_sentence(known_count, unknown_count):
    """Return a sentence whose tree has a root, and arcs with the labels `obj` and `NSUBJ`."""
    labels = ["obj"] * known_count + ["NSUBJ"] * unknown_count
    arcs = [Arc(0, dependent, label) for dependent, label in enumerate(labels, 1)]
    return Sentence(("word",) * (len(labels) + 1), {"syn": (Arc(ROOT, 0, "ROOT"), *arcs)})


@pytest.mark.parametrize(("known_count", "unknown_count"), [(0, 0), (0, 1), (1, 2), (96, 4)])
def test_rare_unknown_labels_are_not_reported(caplog, known_count, unknown_count):
    check_label_coverage([build_sentence(known_count, unknown_count)], KNOWN_LABELS)
    assert caplog.messages == []


def test_frequent_unknown_labels_cause_one_warning(caplog):
    coverage = LabelCoverage(KNOWN_LABELS)
    for _ in range(2):
        coverage.check_sentences([build_sentence(16, 4)], "dev.conllu")
    [warning] = caplog.messages
    assert warning.startswith("4 of 20 arcs (20%) of the graph 'syn' in dev.conllu")
    assert "(NSUBJ); expected labels such as nsubj, obj" in warning


def test_mostly_unknown_labels_are_refused_by_their_running_total():
    coverage = LabelCoverage(KNOWN_LABELS)
    coverage.check_sentences([build_sentence(1, 2)])
    with pytest.raises(InputError, match=r"4 of 6 arcs \(67%\)"):
        coverage.check_sentences([build_sentence(1, 2)])
