import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc, Entity, InputError, Instance, Sentence
from gcn_nmt.formats import markup, records
from gcn_nmt.formats.instances import read_classifiable_instances, read_instances

MARKED_TEXT = "<e1>Smoke</e1> causes <e2>cancer</e2>."
TACRED_SPANS = {
    "token": ["Ana", "is", "mayor"],
    "subj_start": 0,
    "subj_end": 0,
    "obj_start": 2,
    "obj_end": 2,
}
TACRED_RECORD = TACRED_SPANS | {
    "id": "x7",
    "relation": "per:title",
    "subj_type": "PERSON",
    "obj_type": "TITLE",
    "stanford_pos": ["NNP", "VBZ", "NN"],
    "stanford_head": ["3", -1, 0],
    "stanford_deprel": ["nsubj", "self", "ROOT"],
}


@pytest.fixture
def parse_examples(save_file):
    """Return a function that reads relation examples from a text."""

    def parse(text, **options):
        return list(read_instances(save_file(text), **options))

    return parse


@pytest.mark.parametrize(
    ("text", "words", "names"),
    [
        (MARKED_TEXT, "Smoke causes cancer .", ("Smoke", "cancer")),
        ("<e2>Rain</e2> by <e1> dark clouds </e1>", "Rain by dark clouds", ("dark clouds", "Rain")),
        ('a tea<e1>pot</e1>\'s "<e2>lid</e2>"', 'a tea pot \'s " lid "', ("pot", "lid")),
        ("<e1>a <e2>b</e2></e1> <e3><s></e3>", "a b <s>", ("a b", "b", "<s>")),
    ],
)
def test_markup_spans_cover_the_marked_characters(text, words, names):
    instance = markup.parse(text)
    assert instance.sentence.words == tuple(words.split())
    assert instance.names == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<e1>a</e1> b", "1 entities where 2"),
        ("a <e2>b</e2>", "<e1> is missing"),
        ("<e1>a</e1> <e2>b", "</e2> is missing"),
        ("<e1>a</e1> <e1>b</e1>", "<e1> occurs twice"),
        ("<e1>a <e2>b</e1> c</e2>", "crosses"),
        ("</e1>a<e1> <e2>b</e2>", "no <e1> before"),
        ("<e1> </e1> <e2>b</e2>", "entity 1 is empty"),
        ("a b", "no entity"),
    ],
)
def test_markup_error_names_the_example(parse_examples, text, message):
    with pytest.raises(InputError, match=f"file:5: example 18: .*{message}"):
        parse_examples(f'17\t"{MARKED_TEXT}"\nOther\nComment:\n\n18\t"{text}"\nOther\n')


def test_empty_entities_are_read_and_stored_on_request(parse_examples):
    text = f"{MARKED_TEXT}\tcause\nIt <e1> </e1> harms <e2>us</e2>\tharm\n"
    instances = parse_examples(text, allow_empty_entities=True)
    assert [instance.has_empty_entity for instance in instances] == [False, True]
    assert instances[1].entities == (Entity(1, 1), Entity(2, 3))

    stored_text = "".join(map(records.format_instance, instances))
    assert parse_examples(stored_text, allow_empty_entities=True) == instances
    with pytest.raises(InputError, match="file:2: example 2: entity 1 is empty"):
        parse_examples(stored_text)


def test_read_classifiable_instances_skips_only_a_labeled_empty_entity(save_file, caplog):
    empty_text = "It <e1> </e1> harms <e2>us</e2>"
    path = save_file(f"{empty_text}\tharm\n{MARKED_TEXT}\tcause\n{empty_text}\n")
    instances = read_classifiable_instances(path, 2)
    assert next(instances).id == "2"
    assert "file:1: example 1 has an empty entity" in caplog.text
    with pytest.raises(InputError, match="file:3: example 3: entity 1 is empty"):
        next(instances)


@pytest.mark.parametrize(
    ("text", "example_id", "label"),
    [
        (
            f'\ufeff17\t"{MARKED_TEXT}"\r\nCause-Effect(e1,e2)\r\nComment: a\tb\r\n\r\n',
            "17",
            "Cause-Effect(e1,e2)",
        ),
        (f'17\t"{MARKED_TEXT}"\n"Cause-Effect(e1,e2)"\t\n', "17", "Cause-Effect(e1,e2)"),
        (f'17\t"{MARKED_TEXT}"', "17", None),
        (MARKED_TEXT, "1", None),
        (f"\n{MARKED_TEXT}\tleads to \n", "1", "leads to"),
        (f"a\t{MARKED_TEXT}\tb", "a", "b"),
        (f'17\t"{MARKED_TEXT}"\t"b"', "17", "b"),
        (f'"a"\t"{MARKED_TEXT}"\t"b"', "a", "b"),
        (json.dumps({"text": MARKED_TEXT, "label": 0}), "1", "0"),
        (json.dumps([{"text": MARKED_TEXT, "id": 4}], indent=1), "4", None),
    ],
)
def test_read_instances_detects_the_format(parse_examples, text, example_id, label):
    assert parse_examples(text) == [markup.parse(MARKED_TEXT, label, example_id)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'17,{MARKED_TEXT},"Cause-Effect(e1,e2)"', "comma-separated"),
        (f'17,"Yes, {MARKED_TEXT}"', "comma-separated"),
        (f"Yes, {MARKED_TEXT};Other", "semicolon-separated"),
        (f"17;{MARKED_TEXT};Cause-Effect(e1,e2)", "semicolon-separated"),
        (f"{MARKED_TEXT}\r{MARKED_TEXT}", "CR alone"),
        (f"id\texample\tlabel\n17\t{MARKED_TEXT}\tOther", "header row"),
    ],
)
def test_read_instances_names_how_a_table_was_saved(parse_examples, text, message):
    with pytest.raises(InputError, match=f"file:1: .*{message}"):
        parse_examples(text)


@pytest.mark.parametrize("text", [f"In 2005, {MARKED_TEXT}", f"Yes,{MARKED_TEXT}"])
def test_read_instances_accepts_a_sentence_with_commas(parse_examples, text):
    assert parse_examples(text) == [markup.parse(text, None, "1")]


@pytest.mark.parametrize(
    "rows",
    [
        [("Cause-Effect(e1,e2)", MARKED_TEXT, "17")],
        [("Other", MARKED_TEXT, "doc-1"), ("per:title", MARKED_TEXT, "doc-2")],
        [("0", MARKED_TEXT, "1"), ("1", MARKED_TEXT, "2"), ("0", MARKED_TEXT, "3")],
        [(MARKED_TEXT, str(example_id)) for example_id in range(60)],
        [("17", "Other", MARKED_TEXT)],
    ],
)
def test_read_instances_refuses_columns_in_another_order(parse_examples, rows):
    with pytest.raises(InputError, match=r"\[ID\] SENTENCE \[LABEL\], in this order"):
        parse_examples("\n".join(map("\t".join, rows)))


@pytest.mark.parametrize("row_count", [2, 60])
def test_read_instances_accepts_numeric_labels(parse_examples, row_count):
    expected = [str(index % 19) for index in range(row_count)]
    rows = [f"s{index}\t{MARKED_TEXT}\t{label}" for index, label in enumerate(expected)]
    assert [instance.label for instance in parse_examples("\n".join(rows))] == expected


def test_tacred_is_read_as_an_array_or_as_lines(parse_examples):
    [instance] = parse_examples(json.dumps([TACRED_RECORD]))
    assert parse_examples(json.dumps(TACRED_RECORD)) == [instance]
    assert instance.entities == (Entity(0, 1, "PERSON"), Entity(2, 3, "TITLE"))
    assert instance.sentence.graphs == {"syn": (Arc(2, 0, "nsubj"), Arc(ROOT, 2, "ROOT"))}


def test_tacred_needs_only_tokens_and_spans(parse_examples):
    expected = Instance(Sentence(("Ana", "is", "mayor")), (Entity(0, 1), Entity(2, 3)), None, "1")
    assert parse_examples(json.dumps(TACRED_SPANS)) == [expected]


@pytest.mark.parametrize(
    "invalid_field",
    [
        {"obj_end": 3},
        {"subj_start": -1},
        {"stanford_head": [9, 0, 1]},
        {"stanford_head": [0]},
        {"token": "abc"},
        {"relation": ""},
    ],
)
def test_record_error_names_the_example(parse_examples, invalid_field):
    with pytest.raises(InputError, match="example x7"):
        parse_examples(json.dumps([TACRED_RECORD | invalid_field]))


def test_json_syntax_error_names_the_line(parse_examples):
    with pytest.raises(InputError, match="file:4: not valid JSON"):
        parse_examples('[\n\n{"text": "a"},\n{"text": }]')


@given(
    st.lists(st.text(st.characters(codec="utf-8"), min_size=1), min_size=1), st.text(), st.data()
)
def test_record_round_trips(words, example_id, data):
    start = data.draw(st.integers(0, len(words) - 1))
    entities = (Entity(start, len(words), "T"),)
    instance = Instance(Sentence(tuple(words)), entities, "a b", example_id)
    record = json.loads(records.format_instance(instance))
    assert records.parse_instance(record, example_id) == instance


@pytest.mark.parametrize(
    ("name", "example_count"),
    [
        ("semeval2010-task8/TEST_FILE.txt.gz", 2717),
        ("semeval2010-task8-parsed/aggcn/test.json.gz", 2717),
        ("pubmed-nary/binary/fold1.json.gz", 1180),
        ("tacred-sample/dev.json", 20),
    ],
)
def test_real_corpus_is_read_completely(real_data, name, example_count):
    assert len(list(read_instances(real_data / name))) == example_count
