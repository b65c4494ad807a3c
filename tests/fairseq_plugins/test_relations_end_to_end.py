"""One synthetic corpus trains a tagger and a relation model, which then read unmarked text."""

import json
import random
from pathlib import Path

import pytest

from gcn_nmt import Entity, InputError, Instance, RelationExtractor, Sentence
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.checkpoint import read_ensemble
from gcn_nmt.formats.relation_corpus import read_relation_corpus
from gcn_nmt.graphs.instance import EntitySentence
from gcn_nmt.pipelines.entity_types import map_entity_types
from gcn_nmt_cli.main import main
from preprocess.relations.reading import read_splits

MODELS = Path(__file__).parents[1] / "fixtures" / "release_0_5_0" / "models"
NAMES = {"Peop": ["Ana Lee", "Bo", "Zoë", "Carl Ng"], "Org": ["Acme", "Globex Corp", "Initech"]}
# Each part is a word or an entity type. A relation has indices of entities.
TEMPLATES = [
    ("Peop joined Org", [(0, 1, "Work_For")]),
    ("Peop criticized Org", []),
    ("Org hired Peop and not Peop", [(1, 0, "Work_For")]),
    ("Peop taught Peop", [(0, 1, "Teach")]),
    ("Nothing happened", []),
]
TINY_FLAGS = """--encoder-embed-dim 16 --encoder-hidden-size 32 --dropout 0 --word-dropout 0
    --edge-dropout 0 --lr 0.02 --warmup-updates 10 --batch-size 10 --max-epoch 6 --precision fp32
    --validate-interval 6 --save-interval 6""".split()
RELATION_FLAGS = ["--task", "relation_extraction", "--graph-hidden-size", "24"]
PARAGRAPH = "😀 Nothing happened.  Zoë joined Globex Corp. Acme hired Bo and not Ana Lee."
EXPECTED = [("Zoë", "Work_For", "Globex Corp"), ("Bo", "Work_For", "Acme")]


def generate_record(rng):
    template, relations = rng.choice(TEMPLATES)
    text = ""
    entities = []
    for part in template.split():
        if part in NAMES:
            name = rng.choice(NAMES[part])
            entities.append([len(text), len(text) + len(name), part])
            part = name
        text += part + " "
    return {"text": text.strip() + ".", "entities": entities, "relations": relations}


def list_triples(result):
    return [(head.text, label, tail.text) for head, tail, label, _ in result.relations]


@pytest.fixture(scope="module")
def directory(run, tmp_path_factory):
    """Contains the corpus, `relations.pt` and `tags.pt`, and their data directories."""
    directory = tmp_path_factory.mktemp("end_to_end")
    rng = random.Random(0)
    flags = []
    for split, count in {"train": 120, "valid": 15}.items():
        lines = [json.dumps(generate_record(rng)) for _ in range(count)]
        (directory / split).write_text("\n".join(lines))
        flags.append(f"--{split}={directory / split}")
    model_flags = {
        "relations": [*RELATION_FLAGS, "--arch=gcn_pairs"],
        "tags": ["--task=sequence_tagging", "--arch=gcn_tagger"],
    }
    for task, task_flags in model_flags.items():
        assert main(["prepare", task, *flags, f"--destdir={directory / task}"]) == 0
        save_directory = directory / f"{task}_run"
        run(
            "fairseq-train",
            directory / task,
            *TINY_FLAGS,
            *task_flags,
            "--save-dir",
            save_directory,
        )
        (save_directory / "checkpoint_last.pt").rename(directory / f"{task}.pt")
    return directory


@pytest.fixture(scope="module")
def extractor(directory):
    return RelationExtractor.load(directory / "relations.pt", entities=directory / "tags.pt")


@pytest.fixture(scope="module")
def spacy_pipeline(tmp_path_factory):
    """The value of `--entities` for a rule-based pipeline with OntoNotes's types."""
    pipeline = pytest.importorskip("spacy").blank("en")
    patterns = [{"label": "DATE", "pattern": "Nothing"}]
    for label, entity_type in {"PERSON": "Peop", "ORG": "Org"}.items():
        patterns += [{"label": label, "pattern": name} for name in NAMES[entity_type]]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    path = tmp_path_factory.mktemp("spacy")
    pipeline.to_disk(path)
    return f"spacy:{path}"


def test_prepare_stores_only_pairs_whose_types_training_saw_related(directory):
    type_pairs = set()
    for record in read_relation_corpus(directory / "relations" / "train.jsonl"):
        types = [entity.type for entity in record.entities]
        type_pairs.update((types[head], types[tail]) for head, tail in record.candidates)
    assert type_pairs == {("Peop", "Org"), ("Peop", "Peop")}


def test_prepare_holds_out_whole_sentences(gcn_nmt, directory, tmp_path):
    parsed_corpus = directory / "relations" / "train.jsonl"
    gcn_nmt("prepare", "relations", "--train", parsed_corpus, "--destdir", tmp_path / "data")
    train, valid = (
        {record.sentence.words for record in read_relation_corpus(tmp_path / "data" / name)}
        for name in ("train.jsonl", "valid.jsonl")
    )
    assert valid
    assert train.isdisjoint(valid)


def test_prepare_refuses_a_corpus_without_relations_or_with_single_examples(gcn_nmt, tmp_path):
    record = {"words": ["a", "b"], "graphs": {"syn": []}, "entities": [[0, 1], [1, 2]]}
    (tmp_path / "unrelated").write_text(json.dumps(record | {"relations": []}))
    (tmp_path / "single").write_text(json.dumps(record | {"label": "r"}))
    command = [
        "prepare",
        "relations",
        "--train",
        tmp_path / "unrelated",
        "--destdir",
        tmp_path / "data",
    ]
    assert "has no relation" in gcn_nmt(*command, succeeds=False).err
    assert "one kind" in gcn_nmt(*command, "--valid", tmp_path / "single", succeeds=False).err


def test_prepare_warns_about_offsets_that_split_words(directory, tmp_path, caplog):
    read_splits({"train": [directory / "train"]})
    assert not caplog.messages
    (tmp_path / "inclusive").write_text(
        "text,label,e1_start,e1_end,e2_start,e2_end\nAna ran,r,0,2,4,6"
    )
    read_splits({"train": [tmp_path / "inclusive"]})
    assert "2 of 2 entities, such as 'An', start or end inside a word" in caplog.text


def test_find_relations_keeps_the_offsets_of_unusual_characters(extractor):
    texts = ["\u200b", "Zoe\u0308\u00a0joined\u200b Acme.\x0c\tBo\u00ad joined\u2028Acme. \ufeff"]
    results = list(extractor.find_relations(texts))
    assert [result.text for result in results] == texts
    assert "Acme" in [texts[1][start:end] for start, end, _, _ in results[1].entities]
    assert all(texts[1][start:end] == name for start, end, _, name in results[1].entities)


def test_find_relations_locates_them_in_a_paragraph(extractor):
    text = PARAGRAPH.removeprefix("😀").replace("Corp. ", "Corp.\r\n")
    blank, result = extractor.find_relations(["", text])
    assert blank == ("1", "", (), ())
    assert list_triples(result) == EXPECTED
    names = [text[start:end] for start, end, _, _ in result.entities]
    assert names == ["Zoë", "Globex Corp", "Acme", "Bo", "Ana Lee"]
    relations = extractor.find_relations(text, threshold=0).relations
    assert len(relations) == 5
    assert sum(relation.probability >= 0.5 for relation in relations) == 2


@pytest.mark.parametrize("uses_tagger", [True, False])
def test_extract_then_score(gcn_nmt, directory, tmp_path, uses_tagger):
    flags = ["--entities", directory / "tags.pt"] if uses_tagger else []
    output = tmp_path / "out.jsonl"
    gcn_nmt(
        "extract", directory / "valid", "--path", directory / "relations.pt", *flags, "-o", output
    )
    report = gcn_nmt("score", "relations", "--gold", directory / "valid", "--pred", output).out
    assert report.startswith("strict F1: 100.00, entity F1: 100.00")


def test_fairseq_generate_prints_labels_that_score_aligns(run, gcn_nmt, directory, tmp_path):
    flags = [
        "--task=relation_extraction",
        "--gen-subset=valid",
        "--path",
        directory / "relations.pt",
    ]
    (tmp_path / "log").write_text(run("fairseq-generate", directory / "relations", *flags).stdout)
    gold = directory / "relations" / "valid.jsonl"
    report = gcn_nmt("score", "relations", "--gold", gold, "--pred", tmp_path / "log").out
    assert report.startswith("micro-F1: 100.00")


def test_extract_maps_spacy_types_and_keeps_results_before_an_error(
    directory, spacy_pipeline, tmp_path
):
    (tmp_path / "input").write_text(f"{PARAGRAPH.replace('Corp. ', 'Corp! ')}\n{'Bo and ' * 101}\n")
    arguments = ["extract", tmp_path / "input", "--path", directory / "relations.pt"]
    assert (
        main([*map(str, arguments), "--entities", spacy_pipeline, "-o", str(tmp_path / "out")]) != 0
    )
    record = json.loads((tmp_path / "out").read_text())
    assert len(record["entities"]) == 5
    for relation, (head, label, tail) in zip(record["relations"], EXPECTED, strict=True):
        assert (relation["type"], relation["head"]["type"]) == (label, "Peop")
        for name, mention in [(head, relation["head"]), (tail, relation["tail"])]:
            assert record["text"][mention["start"] : mention["end"]] == name


def test_find_relations_names_the_text_with_too_many_entities(directory, spacy_pipeline):
    extractor = RelationExtractor.load(directory / "relations.pt", entities=spacy_pipeline)
    assert extractor.entity_types == {"ORG": "Org", "PERSON": "Peop"}
    with pytest.raises(InputError, match=r"example 2: .* 101 entities, and the limit is 100"):
        list(extractor.find_relations(["Bo left.", "Bo and " * 101]))


def test_model_of_marked_examples_classifies_each_pair_as_if_it_were_marked(spacy_pipeline):
    path = MODELS / "vectors" / "checkpoint_last.pt"
    extractor = RelationExtractor.load(path, precision="fp32", entities=spacy_pipeline)
    relations = extractor.find_relations("Bo joined Acme.", threshold=0).relations
    extractions = extractor(
        ["<e1>Bo</e1> joined <e2>Acme</e2>.", "<e2>Bo</e2> joined <e1>Acme</e1>."]
    )
    for (head, tail, label, probability), extraction in zip(relations, extractions, strict=True):
        assert ((head.text, tail.text), label) == (extraction.entities, extraction.relation)
        assert probability == pytest.approx(extraction.probabilities[label], abs=1e-5)


def test_label_with_a_direction_orders_its_pair():
    [checkpoint] = read_ensemble([MODELS / "vectors" / "checkpoint_last.pt"])
    labels = checkpoint.metadata.schema.tags["relation"]
    labels[:] = [f"{label}(e2,e1)" for label in labels]
    entities = Entity(2, 3), Entity(0, 1)
    record = EntitySentence(Sentence(("Bo", "joined", "Acme")), entities)
    extractor = RelationExtractor([checkpoint], AnnotatorConfig(precision="fp32"))
    [(head, label, tail)] = list_triples(extractor.find_relations(record, threshold=0))
    assert (head, tail) == ("Acme", "Bo")
    assert f"{label}(e2,e1)" == extractor("<e1>Bo</e1> joined <e2>Acme</e2>").relation


def test_corpus_model_classifies_typed_examples_only(extractor):
    entities = Entity(0, 1, "Peop"), Entity(2, 3, "Org")
    instance = Instance(Sentence(("Bo", "joined", "Acme", ".")), entities)
    assert extractor(instance).relation == "Work_For"
    assert extractor.inspect(instance).output == "Work_For: Bo, Acme"
    with pytest.raises(InputError, match="the model reads entity types"):
        extractor("<e1>Bo</e1> joined <e2>Acme</e2>.")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--threshold=2"], "expected a probability"),
        (["--entity-types=Org"], "expected one like GPE=Loc"),
        (["--entity-types=Org=City"], "'City', which the relation model lacks"),
        (["--entity-types=Peop="], "map the types with --entity-types"),
        (["-o", "{}/tags.pt"], "same file"),
    ],
)
def test_extract_refuses_invalid_options(gcn_nmt, directory, flags, message):
    models = ["--path", directory / "relations.pt", "--entities", directory / "tags.pt"]
    flags = [flag.format(directory) for flag in flags]
    assert message in gcn_nmt("extract", directory / "valid", *models, *flags, succeeds=False).err


def test_entity_types_map_by_override_then_name_then_synonym():
    source_types = ["GPE", "LOC", "DATE", "MONEY", "LAW", "PERSON"]
    model_types = ["Gpe", "Location", "Other", "Peop"]
    assert map_entity_types(source_types, model_types, {"LAW": "", "MONEY": "Peop"}) == {
        "DATE": "Other",
        "GPE": "Gpe",
        "LOC": "Location",
        "MONEY": "Peop",
        "PERSON": "Peop",
    }


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.jsonl", '{"id": 1, "text": "Bo joined Acme."}', []),
        ("a.jsonl", '{"text": "Bo joined Acme ."}', ["--pretokenized"]),
        ("a.conll", "Bo\njoined\nAcme\n.\n", []),
    ],
)
def test_extract_reads_any_input_of_tag(gcn_nmt, directory, tmp_path, name, content, flags):
    (tmp_path / name).write_text(content)
    models = ["--path", directory / "relations.pt", "--entities", directory / "tags.pt"]
    record = json.loads(gcn_nmt("extract", tmp_path / name, *models, *flags).out)
    [relation] = record["relations"]
    assert (record["id"], relation["head"]["text"], relation["type"]) == ("1", "Bo", "Work_For")


def test_find_relations_reads_a_spacy_document(extractor):
    document = pytest.importorskip("spacy").blank("en")("Bo joined Acme.")
    expected = extractor.find_relations(document.text)
    assert expected.relations
    assert extractor.find_relations(document).entities == expected.entities
    assert list(map(list_triples, extractor.find_relations([document]))) == [list_triples(expected)]
