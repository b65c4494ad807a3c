"""Corpora that list entities and relations, and the other layouts of single examples."""

import gzip
import json
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import Entity, InputError, Sentence
from gcn_nmt.formats.entity_records import format_entity_sentence, format_entity_text
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.formats.relation_corpus import (
    is_relation_corpus,
    read_corpus_records,
    read_relation_corpus,
)
from gcn_nmt.graphs.entity_text import EntityText
from gcn_nmt.graphs.instance import EntitySentence, Relation

TEXT = "Ana Lee joined Acme."
WORDS = ["Ana", "Lee", "joined", "Acme", "."]
ENTITIES = (Entity(0, 2, "Peop"), Entity(3, 4, "Org"))
BRAT_ANNOTATIONS = (
    "T1\tPeop 0 7\tAna Lee\nT2\tOrg 15 19\tAcme\nR1\tWork_For Arg1:T1 Arg2:T2\t\n"
    "#1\tAnnotatorNotes T1\ta note\nA1\tNegated T1\n"
)
OFFSET_RECORD = {
    "text": TEXT,
    "entities": [
        {"id": 7, "start_offset": 0, "end_offset": 8, "label": "Peop"},
        {"id": 0, "start_offset": 15, "end_offset": 19, "label": "Org"},
    ],
    "relations": [{"from_id": 7, "to_id": 0, "type": "Work_For"}],
}


def format_spert(record):
    entities = [entity._asdict() for entity in record.entities]
    relations = [
        {"head": head, "tail": tail, "type": label} for head, tail, label in record.relations
    ]
    return json.dumps(
        [{"tokens": record.sentence.words, "entities": entities, "relations": relations}]
    )


def format_conll04(record):
    tags = ["O"] * len(record.sentence.words)
    for start, end, entity_type in record.entities:
        prefixes = ["U"] if end - start == 1 else ["B", *"I" * (end - start - 2), "L"]
        tags[start:end] = [f"{prefix}-{entity_type}" for prefix in prefixes]
    [fields] = json.loads(format_spert(record))
    del fields["entities"]
    return json.dumps([fields | {"tags": tags}], indent=1)


def format_dygie(record):
    """Return a document with a sentence of two words before `record`."""
    spans = [[start + 2, end + 1] for start, end, _ in record.entities]
    entities = [[*span, entity.type] for span, entity in zip(spans, record.entities, strict=True)]
    relations = [[*spans[head], *spans[tail], label] for head, tail, label in record.relations]
    sentences = [["Hello", "."], record.sentence.words]
    return json.dumps({"sentences": sentences, "ner": [[], entities], "relations": [[], relations]})


def format_offsets(record):
    return format_entity_text(EntityText.from_sentence(record))


def format_brat(record):
    document = EntityText.from_sentence(record)
    lines = [
        f"T{index}\t{mention.type} {mention.start} {mention.end}\t{mention.text}"
        for index, mention in enumerate(document.entities)
    ]
    for index, (head, tail, label) in enumerate(record.relations):
        lines.append(f"R{index}\t{label} Arg1:T{head} Arg2:T{tail}")
    return "\n".join(lines)


@st.composite
def draw_sentences(draw):
    words = draw(st.lists(st.sampled_from(["ana", "né", "😀", "42"]), min_size=2, max_size=9))
    boundaries = sorted(draw(st.sets(st.integers(0, len(words)), min_size=3)))
    entities = tuple(
        Entity(start, end, draw(st.sampled_from(["A", "B-c"])))
        for start, end in pairwise(boundaries)
    )
    indices = st.integers(0, len(entities) - 1)
    relations = draw(st.lists(st.builds(Relation, indices, indices, st.sampled_from("rs"))))
    return EntitySentence(Sentence(tuple(words)), entities, tuple(relations))


def get_content(record):
    return record.sentence.words, record.entities, record.relations


@given(draw_sentences())
def test_every_layout_round_trips(save_file, record):
    save_file(" ".join(record.sentence.words), "document.txt")
    paths = [save_file(format_brat(record), "document.ann")]
    writers = [format_spert, format_conll04, format_dygie, format_offsets, format_entity_sentence]
    paths += [save_file(writer(record), writer.__name__) for writer in writers]
    for path in paths:
        assert is_relation_corpus(path)
        assert get_content(list(read_relation_corpus(path))[-1]) == get_content(record), path.name


def test_corpus_has_an_example_for_each_pair_and_for_each_label_of_a_pair(save_file):
    relations = (Relation(0, 1, "Work_For"), Relation(0, 1, "Own"), Relation(0, 1, "Own"))
    record = EntitySentence(Sentence(tuple(WORDS)), ENTITIES, relations)
    for candidates, negatives in [(None, [(("Acme", "Ana Lee"), "no_relation")]), ((), [])]:
        path = save_file(format_entity_sentence(replace(record, candidates=candidates)))
        actual = [(instance.names, instance.label) for instance in read_instances(path)]
        names = ("Ana Lee", "Acme")
        assert actual == [(names, "Work_For"), (names, "Own"), *negatives]


def test_offset_record_has_entity_ids_and_may_be_compressed_with_a_bom(save_file):
    path = save_file(gzip.compress(f"\ufeff{json.dumps(OFFSET_RECORD)}\r\n\r\n".encode()))
    [record] = read_relation_corpus(path)
    assert get_content(record) == (tuple(WORDS), ENTITIES, (Relation(0, 1, "Work_For"),))


@pytest.mark.parametrize(("prefix", "line_end", "offset"), [("", "\r\n", 9), ("\ufeff", "\r\n", 8)])
def test_brat_offsets_may_count_or_ignore_crlf(tmp_path, caplog, prefix, line_end, offset):
    (tmp_path / "a.txt").write_bytes(f"{prefix}Bo ran.{line_end}{TEXT}".encode())
    (tmp_path / "a.ann").write_text(
        f"T1\tPeop {offset} {offset + 3};{offset + 4} {offset + 7}\tAna Lee\n"
        f"T2\tOrg {offset + 15} {offset + 19}\tAcme\nT3\tPeop 0 2\tBo\n"
        "*\tAlias T1 T2\nR1\tKnows Arg1:T3 Arg2:T1\nR2\tCause Arg1:E1 Arg2:T1\n"
    )
    first, second = read_relation_corpus(tmp_path)
    assert (first.id, first.relations) == ("a/1", ())
    aliases = Relation(0, 1, "Alias"), Relation(1, 0, "Alias")
    assert get_content(second) == (tuple(WORDS), ENTITIES, aliases)
    assert "1 relations link two sentences" in caplog.text
    assert len(next(read_corpus_records(tmp_path)).relations) == 3


def test_no_sentence_ends_inside_an_entity(save_file):
    record = {"text": "We saw Help! Go on. It ended.", "entities": [[7, 18]], "relations": []}
    sentences = read_relation_corpus(save_file(json.dumps(record)))
    assert [item.sentence.text for item in sentences] == ["We saw Help! Go on.", "It ended."]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("15 19", "14 18", "a.ann:2: the entity 'Acme' has the offsets of ' Acm'"),
        ("Arg2:T2", "Arg2:T9", "a.ann:3: .* T9, which no line defines"),
        ("Peop 0 7", "Peop 0", "a.ann:1: expected an entity"),
    ],
)
def test_brat_error_names_the_line(save_file, old, new, message):
    save_file(TEXT, "a.txt")
    with pytest.raises(InputError, match=message):
        list(read_relation_corpus(save_file(BRAT_ANNOTATIONS.replace(old, new), "a.ann")))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"token": WORDS, "h": {"pos": [0, 2]}, "t": {"pos": [3, 4]}, "relation": "P1"}),
        json.dumps({"text": TEXT, "h": {"pos": [0, 7]}, "t": {"pos": [15, 19]}, "relation": "P1"}),
        json.dumps({"text": TEXT, "entities": [[0, 7], {"start": 15, "end": 19}], "label": "P1"}),
        json.dumps(
            {"P1": [{"tokens": WORDS, "h": ["a", "Q1", [[0, 1]]], "t": ["b", "Q2", [[3], [4]]]}]},
            indent=1,
        ),
        ',Sentence,note,Label\n0,<e1>Ana Lee</e1> joined <e2>Acme</e2>.,"a,\nb",P1\n,,,\n',
        "relation\ttext\nP1\t<e1>Ana Lee</e1> joined <e2>Acme</e2>.",
        f"label, text, e1_start, e1_end, e2_start, e2_end\nP1, {TEXT}, 0, 7, 15, 19",
        f"text;head_start;head_end;tail_start;tail_end;label\n{TEXT};0;7;15;19;P1",
    ],
)
def test_single_example_layouts_give_the_same_example(save_file, text):
    path = save_file(text)
    [instance] = read_instances(path)
    assert instance.sentence.words == tuple(WORDS)
    assert (instance.names, instance.label, instance.id) == (("Ana Lee", "Acme"), "P1", "1")
    assert not is_relation_corpus(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"sentText": "a", "triples": []}', "unknown JSON layout .* 'sentText', 'triples'"),
        ('{"text": "a b", "triple_list": []}', "unknown JSON layout"),
        ("text,label\nYes, <e1>a</e1> <e2>b</e2>,r", "file:2: .* 3 cells under a header of 2"),
        ("text,e1_start,e1_end\na b,0,x", "e1_end is 'x'"),
        (json.dumps(OFFSET_RECORD).replace('"to_id": 0', '"to_id": 1'), "the argument 1"),
        (json.dumps(OFFSET_RECORD).replace("19", "99"), r"offsets \[15, 99\)"),
        (json.dumps(OFFSET_RECORD).replace('"id": 7', '"id": 7, "text": "Ana"'), "exclusive end"),
        (
            json.dumps({"tokens": ["a"] * 101, "tags": ["U-A"] * 101, "relations": []}),
            "example 1: a sentence has 101 entities, and the limit is 100",
        ),
    ],
)
def test_invalid_file_names_its_error(save_file, text, message):
    with pytest.raises(InputError, match=message):
        list(read_instances(save_file(text)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("conll04/test.json.gz", (288, 1079, 422)), ("scierc/test.jsonl.gz", (551, 1685, 974))],
)
def test_real_corpus_has_its_published_counts(real_data, name, expected):
    records = list(read_relation_corpus(real_data / name))
    entity_count = sum(len(record.entities) for record in records)
    relation_count = sum(len(record.relations) for record in records)
    assert (len(records), entity_count, relation_count) == expected
