"""Annotations that were computed elsewhere, and the conversion of role spans to arcs."""

import json
import lzma

import pytest

from gcn_nmt import Sentence
from gcn_nmt.formats import spans
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.graphs.sentence import Arc, Frame
from gcn_nmt.graphs.spans import SpanFrames, convert_spans_to_arcs

TEXT = "The old man left.\n\nGood morning\n"


def build_parse(text, heads):
    tree = tuple(Arc(head, index, "dep") for index, head in enumerate(heads))
    return Sentence(tuple(text.split()), {"syn": tree})


def format_allennlp_record(text, *tag_sequences):
    verbs = [{"tags": tags.split()} for tags in tag_sequences]
    return json.dumps({"words": text.split(), "verbs": verbs})


@pytest.fixture
def annotate(gcn_nmt, tmp_path):
    """Run `annotate` on `TEXT`. Returns the sentences, or the error message if it is to fail."""
    (tmp_path / "text").write_text(TEXT)

    def run_annotate(*flags, source="text", output="out.conllu", succeeds=True):
        arguments = [tmp_path / source, *flags, "-o", tmp_path / output, "--precision=fp32"]
        result = gcn_nmt("annotate", *arguments, succeeds=succeeds)
        return list(read_sentences(tmp_path / output)) if succeeds else result.err

    return run_annotate


@pytest.mark.parametrize(
    ("sentence", "record", "expected_arcs"),
    [
        (
            build_parse("The old man left", [2, 2, 3, -1]),
            format_allennlp_record("The old man left", "B-ARG0 I-ARG0 I-ARG0 B-V"),
            [(3, 2, "ARG0")],
        ),
        (
            build_parse("Then the door opened", [3, 2, 3, -1]),
            format_allennlp_record("Then the door opened", "O I-ARG1 I-ARG1 B-V"),
            [(3, 2, "ARG1")],
        ),
        (
            build_parse("I ran you ran", [1, -1, 3, 1]),
            format_allennlp_record("I ran you ran", "O O B-ARG0 B-V", "B-ARG0 B-V O O"),
            [(1, 0, "ARG0"), (3, 2, "ARG0")],
        ),
        (
            build_parse("Well-known men ca n't fly", [1, 4, 4, 4, -1]),
            format_allennlp_record(
                "Well - known men can't fly", "B-ARG0 I-ARG0 I-ARG0 I-ARG0 B-ARGM-MOD B-V"
            ),
            [(4, 1, "ARG0"), (4, 2, "ARGM-MOD")],
        ),
        (
            build_parse("a b c", [1, 0, 1]),
            format_allennlp_record("a b c", "B-A I-A B-V", "B-A O O"),
            [(2, 0, "A")],
        ),
    ],
    ids=["one span", "no B tag", "repeated verb", "other tokenization", "cycle and no B-V"],
)
def test_convert_spans_to_arcs_points_to_each_span_head(sentence, record, expected_arcs):
    actual = convert_spans_to_arcs(spans.parse(record), sentence)
    assert list(actual.graphs["sem"]) == expected_arcs


def test_convert_spans_to_arcs_aligns_a_multiword_token_in_both_directions():
    unsplit_parse = build_parse("geht zum Haus", [-1, 2, 0])
    split_parse = build_parse("geht zu dem Haus", [-1, 2, 0, 2])
    tokens = Sentence(split_parse.words, {}, {"token": ("geht", "zum", "", "Haus")})
    split_parse = split_parse.completed(tokens)
    unsplit_roles = unsplit_parse.with_frames([Frame(0, "gehen.02", ((1, "A"), (2, "B")))])
    split_roles = split_parse.with_frames([Frame(0, "gehen.02", ((2, "A"), (3, "B")))])

    actual_split = convert_spans_to_arcs(SpanFrames.from_sentence(unsplit_roles), split_parse)
    actual_unsplit = convert_spans_to_arcs(SpanFrames.from_sentence(split_roles), unsplit_parse)
    assert actual_split.frames == split_roles.frames
    assert actual_unsplit.frames == unsplit_roles.frames


@pytest.mark.parametrize("format", ["conllu", "conll2009", "jsonl"])
def test_annotate_takes_graphs_from_a_file(annotate, format):
    expected = annotate(output=f"text.{format}")
    expected_graphs = [sentence.graphs for sentence in expected if sentence.words]
    for flags in (["--parser"], ["--srl"], ["--srl=builtin", "--parser"]):
        actual = annotate(*flags, f"{{}}.{format}")
        assert [sentence.graphs for sentence in actual if sentence.words] == expected_graphs
        assert [sentence.words for sentence in actual] == [sentence.words for sentence in expected]


@pytest.mark.parametrize("flag", ["--parser", "--srl"])
def test_annotate_reads_its_own_output_for_compressed_decomposed_text(annotate, tmp_path, flag):
    (tmp_path / "text.xz").write_bytes(lzma.compress("Zoe\u0308 left the cafe\u0301.".encode()))
    expected = annotate(source="text.xz", output="text.conllu")
    assert annotate(flag, "{}.conllu", source="text.xz") == expected


def test_annotate_aligns_allennlp_output_with_the_parsers_words(annotate, tmp_path):
    records = [
        format_allennlp_record("The old man left .", "B-X I-X I-X B-V O"),
        format_allennlp_record("Good morning"),
    ]
    (tmp_path / "roles.json").write_text("\n".join(records))
    actual = annotate("--srl", tmp_path / "roles.json")
    assert [sentence.graphs["sem"] for sentence in actual] == [((3, 2, "X"),), (), ()]


@pytest.mark.parametrize(
    ("records", "expected_message"),
    [
        ([["The old man left ."]], "roles:1: no record follows for line 3"),
        ([["The old man left ."], ["Good evening"]], "roles:2: the words do not"),
        ([["The old man left ."], ["Good morning"], ["Bye"]], "roles:3: the text has no line"),
        ([["The old man left .", "O"]], "roles:1: a verb does not have 5 tags"),
        ([["Go", "V"]], "roles:1: 'V' is no BIO tag"),
    ],
)
def test_annotate_locates_a_mismatch_in_a_file_of_roles(
    annotate, tmp_path, records, expected_message
):
    lines = [format_allennlp_record(*record) for record in records]
    (tmp_path / "roles").write_text("\n".join(lines))
    (tmp_path / "out.conllu").write_text("earlier output")
    assert expected_message in annotate("--srl", tmp_path / "roles", succeeds=False)
    assert (tmp_path / "out.conllu").read_text() == "earlier output"


def test_annotate_refuses_parses_of_other_words(annotate, tmp_path):
    annotate(output="text.conllu")
    (tmp_path / "text").write_text(TEXT.replace("old", "new"))
    assert "text.conllu:4: the words do not" in annotate("--parser={}.conllu", succeeds=False)


def test_annotate_keeps_predicates_only_of_a_file_that_has_them(annotate, gcn_nmt, tmp_path):
    expected_predicates = [(3,), (), ()]
    original = annotate("--format=conll2009", output="table.txt")
    actual = annotate("--parser", tmp_path / "table.txt", "--srl=builtin", "--keep-predicates")
    assert [sentence.predicates for sentence in original] == expected_predicates
    assert [sentence.predicates for sentence in actual] == expected_predicates
    stdout = gcn_nmt("annotate", tmp_path / "table.txt", "--keep-predicates").out
    assert stdout.count("sent_id") == 3

    annotate("--srl=none")
    stderr = gcn_nmt("annotate", tmp_path / "out.conllu", "--keep-predicates", succeeds=False).err
    assert "a file with predicates" in stderr
