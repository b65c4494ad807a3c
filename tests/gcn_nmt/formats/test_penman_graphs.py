import gzip

import penman
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc, InputError
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.graphs.sentence import Node
from gcn_nmt.pipelines.reading import read_source

TEXT = """# A header

# ::id s1 ::date today
# ::tok Ann does not want to go
(w / want-01~e.3 :polarity -~e.2
   :ARG0 (p / person :name "Ann"~e.0
      :ARG0-of (g / go-02~e.4,5 :purpose w))
   :consist-of p)

# ::snt It rains.
(r / rain-01)
"""


def read_text(text, directory, name="graphs.txt"):
    path = directory / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return list(read_sentences(path))


def test_variables_and_constants_become_nodes(tmp_path):
    first, second = read_text(TEXT, tmp_path)
    assert first.metadata.id == "s1"
    assert first.extra_nodes == (
        Node("want-01", (3,)),
        Node("person"),
        Node("go-02", (4, 5)),
        Node("-", (2,)),
        Node("Ann", (0,)),
    )
    assert first.graphs["amr"] == (
        Arc(ROOT, 6, "top"),
        Arc(6, 9, "polarity"),
        Arc(6, 7, "ARG0"),
        Arc(7, 10, "name"),
        Arc(8, 7, "ARG0"),
        Arc(8, 6, "purpose"),
        Arc(6, 7, "consist-of"),
    )
    assert second.words == ("It", "rains", ".")


def test_saved_variants_equal_clean_file(tmp_path):
    expected = read_text(TEXT, tmp_path)
    windows_text = "\ufeff" + TEXT.replace("\n", " \r\n")
    assert read_text(gzip.compress(windows_text.encode()), tmp_path, "graphs.amr.gz") == expected
    assert read_text(TEXT.replace("\n\n", "\n").rstrip(), tmp_path) == expected


@given(st.lists(st.tuples(st.integers(0, 99), st.booleans()), max_size=6))
def test_encoded_graph_round_trips(tmp_path_factory, attachments):
    triples = [(f"v{index}", ":instance", f"c{index}") for index in range(len(attachments) + 1)]
    expected_arcs = {("c0", "top")}
    for index, (choice, is_head) in enumerate(attachments, 1):
        head, dependent = (index, choice % index) if is_head else (choice % index, index)
        triples.append((f"v{head}", ":ARG0", f"v{dependent}"))
        expected_arcs.add((f"c{dependent}", f"c{head}"))
    text = penman.encode(penman.Graph(triples, metadata={"snt": "top"}))
    [sentence] = read_text(text, tmp_path_factory.getbasetemp())
    names = sentence.node_names
    actual_arcs = {
        (names[arc.dependent], names[max(arc.head, 0)]) for arc in sentence.graphs["amr"]
    }
    assert actual_arcs == expected_arcs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a / b)", "has no sentence"),
        ("# ::snt x\r(a / b)", "CR alone"),
        ("# ::snt x\n\n(a / b)", "has no graph"),
        ("# ::snt x\n(a / b) :mod (c / d))", "text outside a graph"),
        ("# ::snt x\n(a / b :mod (c / d)", "add the missing"),
        ("# ::snt x\n(a / b\n/ c)", "PENMAN in line 3"),
        ("# ::snt x\n(a / b :mod (a / d))", "'a' needs exactly one concept"),
        ("# ::snt x\n(a / b :mod)", "has no target"),
        ("# ::snt x\n(a / b~e.1)", r"aligned to the words \[1\]"),
        ("# ::snt x\n" + "(a / b :mod " * 5000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_invalid_graph_is_refused_with_its_line(text, message, tmp_path):
    with pytest.raises(InputError, match=f"graphs.amr:1: .*{message}"):
        read_text(text, tmp_path, "graphs.amr")


def test_piped_graphs_are_not_read_as_text(piped):
    with pytest.raises(InputError, match="specify --source-format penman"):
        list(read_source(piped(TEXT.removeprefix("# A header\n\n"))))


@pytest.mark.parametrize(
    ("name", "graph_count", "word_count"),
    [("amr-bank-struct-v3.0", 1562, None), ("alignment-release-dev-bio", 500, 17_169)],
)
def test_amr_bank_is_read(real_data, name, graph_count, word_count):
    sentences = list(read_sentences(real_data / "amr" / f"{name}.txt.gz"))
    assert len(sentences) == graph_count
    assert word_count in (None, sum(len(sentence.words) for sentence in sentences))
