"""The readers of sentences with spans."""

import gzip
import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gcn_nmt import Entity, InputError, Sentence
from gcn_nmt.formats.tag_columns import ColumnSelection, format_tag_table
from gcn_nmt.formats.tag_lines import format_tag_line, parse_tag_line
from gcn_nmt.formats.tagged import detect_tagged_format, read_tagged_sentences
from gcn_nmt.formats.tagged_records import format_tagged_record
from gcn_nmt.graphs.tagged import TaggedSentence

WORDS = ["Ada", "Byron", "Rome", "#", "#trip"]
SPANS = (Entity(0, 2, "PER"), Entity(2, 3, "LOC"))
BIO_TAGS = ["B-PER", "I-PER", "B-LOC", "O", "O"]


def format_rows(template, tags=BIO_TAGS):
    rows = [
        template.format(number=index + 1, word=word, tag=tags[index])
        for index, word in enumerate(WORDS)
    ]
    return "\n".join(rows) + "\n"


TWO_COLUMNS = format_rows("{word}\t{tag}")
LAYOUTS = {
    "bio": TWO_COLUMNS,
    "iob1": format_rows("{word} {tag}", ["I-PER", "I-PER", "I-LOC", "O", "O"]),
    "bilou": format_rows("{word}\t{tag}", ["B-PER", "L-PER", "U-LOC", "O", "O"]),
    "bioes": format_rows("{word}  {tag} ", ["B-PER", "E-PER", "S-LOC", "O", "O"]),
    "conll2003": "-DOCSTART- -X- -X- O\n\n# sent_id = 1\n" + format_rows("{word} NN B-NP {tag}"),
    "tab_separator": "\t\n" + TWO_COLUMNS + "\t\n",
    "windows": "\ufeff" + TWO_COLUMNS.replace("\n", "\r\n"),
    "iob2": "# newdoc id = a\n# text = x\n" + format_rows("{number}\t{word}\t{tag}\t-\t-"),
    "conllu_misc": format_rows("{number}\t{word}\t_\tX\t_\t_\t0\troot\t_\tA=b|NER={tag}"),
    "conllu_column": format_rows("{number}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_\t{tag}"),
    "json_tags": json.dumps({"tokens": WORDS, "ner_tags": BIO_TAGS}),
    "json_array": json.dumps([{"words": WORDS, "tags": BIO_TAGS}], indent=1),
    "json_word_spans": json.dumps({"words": WORDS, "spans": SPANS}),
    "conll04": json.dumps([{"tokens": WORDS, "tags": BIO_TAGS, "relations": []}]),
    "dygie": json.dumps(
        {"sentences": [WORDS], "ner": [[[0, 1, "PER"], [2, 2, "LOC"]]], "relations": [[]]}
    ),
}


@pytest.fixture
def read_content(tmp_path):
    def read(content, **columns):
        path = tmp_path / "corpus"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_tagged_sentences(path, ColumnSelection(**columns)))

    return read


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_has_the_same_words_and_spans(name, read_content):
    [record] = read_content(LAYOUTS[name])
    assert list(record.sentence.words) == WORDS
    assert record.spans == SPANS
    assert ("syn" in record.sentence.graphs) == name.startswith("conllu")


def test_gzip_and_pipes_are_read(read_content, piped):
    expected = read_content(TWO_COLUMNS)
    assert read_content(gzip.compress(TWO_COLUMNS.encode())) == expected
    assert list(read_tagged_sentences(piped(TWO_COLUMNS))) == expected


def test_character_offsets_are_split_into_sentences_and_words(read_content):
    record = {
        "text": "We met Ada. Rome-based firms grew.",
        "label": [[7, 10, "PER"], [12, 16, "X"]],
    }
    sentences = read_content(json.dumps(record))
    assert [sentence.format_spans() for sentence in sentences] == ["Ada (PER)", "Rome (X)"]


def test_columns_are_selected_and_plain_labels_are_single_words(read_content, caplog):
    content = "Ada\tO\tI-PER\nfell\tEVENT\tO\ncrying\tEVENT\tO\nhere\tO\tO\n"
    [events] = read_content(content, label_column=2, entity_column=3)
    assert events.spans == (Entity(1, 2, "EVENT"), Entity(2, 3, "EVENT"))
    assert events.sentence.tags["ner"] == ("B-PER", "O", "O", "O")
    assert not caplog.text
    assert read_content(content)[0].spans == (Entity(0, 1, "PER"),)
    assert "columns 2, 3, and the last is read" in caplog.text


def test_words_alone_are_unlabeled(read_content):
    assert not read_content("Ada\nleft\n")[0].is_labeled


def test_longest_of_overlapping_spans_is_tagged():
    spans = (Entity(0, 1, "A"), Entity(0, 3, "B"), Entity(2, 4, "C"), Entity(4, 5, "D"))
    record = TaggedSentence(Sentence(tuple(WORDS)), spans)
    assert record.bio_tags == ("B-B", "I-B", "I-B", "O", "B-D")


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("a\tO\nb\tO\nc\n", {}, ":3: the row has 1 tab-separated columns; expected 2"),
        ("a O\nb O\nNew York B-LOC\n", {}, ":3: the row has 3 space-separated"),
        ("a\tO\nb\tB-X\nc\tX\n", {}, ":3: the tag is 'X', and an earlier one is 'B-X'"),
        ("a\tO\nb\tB_X\n", {}, ":2: the tag is 'B_X'"),
        ("a\tO\nb\t0\n", {}, ":2: the tag is '0'"),
        ("a\tO\n\tO\n", {}, ":2: the word is empty"),
        ("a\tO\rb\tO\r\n", {}, ":1: lines end in CR alone"),
        ("a\tO\n" * 10_001, {}, ":10001: the sentence is over the limit"),
        (TWO_COLUMNS, {"label_column": 3}, "--label-column is 3, and .* has 2 columns"),
        (TWO_COLUMNS, {"label_column": 1}, "with the words in column 1"),
        (TWO_COLUMNS, {"label_column": 2, "entity_column": 2}, "would read its own labels"),
        ('{"words": ["a"]}', {"label_column": 2}, "has no columns; remove --label-column"),
        ('{"tokens": ["a"], "ner_tags": [3]}', {}, ":1: a tag is the number 3"),
        ('{"tokens": ["a"], "tags": ["O", "O"]}', {}, ":1: 2 tags for 1 words"),
        ('{"words": ["a"], "spans": [[0, 2, "X"]]}', {}, r":1: a span covers the words \[0, 2\)"),
        ('{"words": ["a"], "spans": [[0, 1]]}', {}, "has no type"),
        ('{"text": "ab c", "spans": [{"start": 0, "end": 1, "text": "ab"}]}', {}, "offsets of 'a'"),
        ('{"sentence": "a"}', {}, ":1: a field is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_is_refused_with_its_cause(content, columns, message, read_content):
    with pytest.raises(InputError, match=message):
        read_content(content, **columns)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", TWO_COLUMNS, "columns"),
        ("a.txt", "Ada B-PER\nleft O\n" * 9 + "New York B-LOC\n", "columns"),
        ("a.conll", "Ada\nleft\n", "columns"),
        ("a.conll", LAYOUTS["conllu_misc"], None),
        ("a.txt", '{"text": "Ada left."}', "jsonl"),
        ("a.txt", "Blood type O\n", None),
        ("a.txt", "Then I left\n" * 9, None),
    ],
)
def test_text_is_distinguished_from_columns(name, content, expected, tmp_path):
    (tmp_path / name).write_text(content)
    assert detect_tagged_format(tmp_path / name) == expected


@st.composite
def tagged_sentences(draw):
    words = draw(st.lists(st.sampled_from([*WORDS, "O", "1", "a b", "%20", "日本"]), min_size=1))
    boundaries = sorted(draw(st.sets(st.integers(0, len(words)))))
    spans = []
    for start, end in pairwise(boundaries):
        span_type = draw(st.sampled_from([None, "PER", "creative-work", "two words", "%20"]))
        if span_type:
            spans.append(Entity(start, end, span_type))
    return TaggedSentence(Sentence(tuple(words)), tuple(spans))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(tagged_sentences(), min_size=1, max_size=3))
def test_each_writer_round_trips(read_content, records):
    assert read_content("".join(map(format_tag_table, records))) == records
    assert read_content("".join(map(format_tagged_record, records))) == records
    for record in records:
        assert parse_tag_line(format_tag_line(record), record.sentence) == record


@pytest.mark.parametrize(
    ("corpus", "expected_counts"),
    [
        ("wnut17", (3394, 62_730, 1975)),
        ("litbank-events", (5263, 126_182, 4989)),
        ("ewt-nner", (12_543, 204_609, 9437)),
    ],
)
def test_real_corpus_has_its_published_counts(corpus, expected_counts, real_data):
    path = real_data / corpus / "train.conll.gz"
    records = list(read_tagged_sentences(path, ColumnSelection(label_column=2)))
    word_count = sum(len(record.sentence.words) for record in records)
    span_count = sum(len(record.spans) for record in records)
    assert (len(records), word_count, span_count) == expected_counts


def test_cr_line_ends_are_refused_after_a_document_start(tmp_path):
    (tmp_path / "a.conll").write_bytes(b"-DOCSTART- O\r\rAda B-PER\rleft O\r")
    with pytest.raises(InputError, match="lines end in CR alone"):
        list(read_tagged_sentences(tmp_path / "a.conll"))
