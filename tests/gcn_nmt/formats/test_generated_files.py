"""Test the formats that have no writer, on files generated from their specifications."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt.formats.fairseq_output import read_system_output
from gcn_nmt.formats.frames import format_frame_line, parse_frame_line
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.formats.relation_labels import read_label_records
from gcn_nmt.formats.spans import read_spans
from gcn_nmt.formats.text import read_text
from gcn_nmt.formats.vectors import read_vectors
from gcn_nmt.graphs.sentence import Frame

LINE = st.text('ab \t\r\x85\u2028"&<#猫😀').map(str.strip)
WORD = st.sampled_from(["a", "Bc", "42", "猫", "😀", "é"])
WORDS = st.lists(WORD, min_size=1, max_size=3)
LABEL = st.sampled_from(["Other", "Cause-Effect(e2,e1)", "per:title", "a b"])
VECTOR = st.tuples(*[st.floats(-9, 9, width=32)] * 3)


@pytest.fixture(scope="module")
def save_lines(save_file):
    """Return a function that saves lines with a random line end, BOM and compression."""

    def save(lines, data, name="file"):
        line_end = data.draw(st.sampled_from(["\n", "\r\n"]))
        text = "".join(line + line_end for line in lines)
        if lines and data.draw(st.booleans()):
            text = "\ufeff" + text
        content = text.encode()
        if data.draw(st.booleans()):
            content = gzip.compress(content)
        return save_file(content, name)

    return save


@given(st.lists(LINE), st.data())
def test_read_text_gives_lines_or_sgml_segments(save_lines, lines, data):
    assert list(read_text(save_lines(lines, data))) == lines
    segments = [f'<seg id="{index}">{line}</seg>' for index, line in enumerate(lines)]
    sgml_path = save_lines(["<doc>", *segments, "</doc>"], data, "test.sgm")
    assert list(read_text(sgml_path)) == lines


@given(st.lists(LINE), st.data())
def test_read_system_output_restores_the_order(save_lines, lines, data):
    rows = []
    for index, line in enumerate(lines):
        rows += [f"H-{index}\t-0.5\t{line}", f"D-{index}\t-0.5\t{line}"]
    shuffled_rows = data.draw(st.permutations(rows))
    assert read_system_output(save_lines(shuffled_rows, data)) == lines


@pytest.mark.parametrize("layout", ["marked", "semeval", "tacred", "text in json"])
@given(st.lists(st.tuples(WORDS, WORDS, WORDS, LABEL), min_size=1, max_size=3), st.data())
def test_read_instances_gives_the_same_examples_in_each_layout(save_lines, layout, examples, data):
    lines = []
    expected = []
    for example_id, (object_words, middle_words, subject_words, label) in enumerate(examples, 7):
        words = object_words + middle_words + subject_words
        subject_start = len(object_words) + len(middle_words)
        text = " ".join(["<e2>", *object_words, "</e2>", *middle_words])
        text += f" <e1>{' '.join(subject_words)}</e1>"
        tacred_record = {
            "id": example_id,
            "relation": label,
            "token": words,
            "subj_start": subject_start,
            "subj_end": len(words) - 1,
            "obj_start": 0,
            "obj_end": len(object_words) - 1,
        }
        lines_by_layout = {
            "marked": [f"{example_id}\t{text}\t{label}"],
            "semeval": [f'{example_id}\t"{text}"', label, "Comment:", ""],
            "tacred": [json.dumps(tacred_record)],
            "text in json": [json.dumps({"id": example_id, "text": text, "label": label})],
        }
        lines += lines_by_layout[layout]
        spans = [(subject_start, len(words)), (0, len(object_words))]
        expected.append((str(example_id), label, words, spans))

    actual = []
    for instance in read_instances(save_lines(lines, data)):
        spans = [(entity.start, entity.end) for entity in instance.entities]
        actual.append((instance.id, instance.label, list(instance.sentence.words), spans))
    assert actual == expected


@given(st.lists(LABEL, min_size=1), st.data())
def test_read_label_records_reads_answer_keys_and_predictions(save_lines, labels, data):
    expected = [(str(index), label) for index, label in enumerate(labels)]
    key_lines = [f"{example_id}\t{label}" for example_id, label in expected]
    prediction_lines = [
        json.dumps({"id": example_id, "relation": label, "probabilities": {}})
        for example_id, label in expected
    ]
    for lines in (key_lines, prediction_lines):
        label_records = read_label_records(save_lines(lines, data))
        assert [(record.id, record.label) for record in label_records] == expected


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["", "V", "ARGM-TMP"]))), st.data())
def test_read_spans_decodes_bio_tags(save_lines, segments, data):
    tags = []
    expected = []
    for length, label in segments:
        if label:
            expected.append((len(tags), len(tags) + length, label))
            tags += [f"B-{label}"] + [f"I-{label}"] * (length - 1)
        else:
            tags += ["O"] * length
    line = json.dumps({"words": ["a"] * len(tags), "verbs": [{"tags": tags}]})
    [(_, span_frames)] = read_spans(save_lines([line], data))
    assert span_frames.frames == (tuple(expected),)


@given(st.integers(0, 99), st.text(min_size=1), st.lists(st.tuples(st.integers(0, 9), st.text())))
def test_frame_line_round_trips(sentence_index, name, arguments):
    frame = Frame(3, name, tuple(arguments))
    assert parse_frame_line(format_frame_line(sentence_index, frame)) == (sentence_index, frame)


@given(st.dictionaries(WORD, VECTOR, min_size=1), st.data())
def test_read_vectors_gives_the_exact_values(save_lines, expected, data):
    lines = [" ".join([word, *map(str, vector)]) for word, vector in expected.items()]
    if data.draw(st.booleans()):
        lines.insert(0, f"{len(expected)} 3")
    vectors = read_vectors(save_lines(lines, data), expected, 0)
    actual = {word: tuple(vector.tolist()) for word, vector in vectors.items()}
    assert actual == expected
