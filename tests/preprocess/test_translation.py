"""`prepare translation`: what it reads, what it stores, and what it refuses."""

import bz2
import gzip
import lzma
from collections import Counter

import pytest
import sentencepiece
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset

from gcn_nmt.data.directory import LARGE_CORPUS_PAIR_COUNT, DatasetDirectory
from gcn_nmt.data.graph_store import MAX_LABELS, GraphStore
from gcn_nmt.formats.text import read_text
from preprocess.translation import split_writer
from preprocess.translation.vocabulary import compute_default_vocab_size

UNUSUAL_PAIRS = [
    ("The dog chased a cat.", "Der Hund jagte eine Katze."),
    ("", "Ohne Quelle."),
    ("No target.", "\u200b"),
    ("She \u200b saw a▁b <s> </s> <pad> <unk> _ # 😀 猫.", "Sie\xa0sah\t▁ <s> <unk>  😀\r猫\x85."),
    ("He left. " * 700, "Er ging."),
    ("Good morning", "Guten Morgen"),
]
UNUSUAL_SOURCE = "".join(source + "\n" for source, _ in UNUSUAL_PAIRS).encode()
UNUSUAL_TARGET = "".join(target + "\n" for _, target in UNUSUAL_PAIRS).encode()
SOURCE = b"A dog barks.\nCats sleep.\n"
TARGET = b"Ein Hund bellt.\nKatzen schlafen.\n"
BITEXT = b"A dog barks.\tEin Hund bellt.\nCats sleep.\tKatzen schlafen.\n"


def read_split(path, split):
    """Return the words, graphs and target text of each pair that the data directory stores."""
    directory = DatasetDirectory.open(path)
    tokenizer = directory.schema.target_tokenizer
    store = GraphStore(directory.get_split_prefix(split), directory.schema.graphs)
    sources = MMapIndexedDataset(str(directory.get_token_prefix(split)))
    targets = MMapIndexedDataset(str(directory.get_token_prefix(split, side=1)))
    pairs = []
    for index in range(len(sources)):
        example = store.read_example(index, sources[index].numpy())
        token_ids, word_ids = example.encoding
        words = []
        for word_id in range(word_ids.max() + 1):
            words.append(tokenizer.decode(token_ids[word_ids == word_id].tolist()))
        graphs = {}
        for name, rows in example.arcs.items():
            labels = [None, *directory.schema.graphs[name]]
            arcs = [(head, dependent, labels[label]) for head, dependent, label in rows.tolist()]
            graphs[name] = tuple(arcs)
        pairs.append((tuple(words), graphs, tokenizer.decode(targets[index].tolist())))
    return pairs


def read_first_tags(path, split):
    """Return the tags of the first stored source, with None for an unknown label."""
    directory = DatasetDirectory.open(path)
    store = GraphStore(directory.get_split_prefix(split), (), directory.schema.tags)
    tags = {}
    for name, label_ids in store.read_example(0, None).tags.items():
        labels = [None, *directory.schema.tags[name]]
        tags[name] = [labels[label_id] for label_id in label_ids]
    return tags


def build_tree_record(label, word="a"):
    """Return a sentence of five words, whose four dependents have `label`."""
    arcs = [[-1, 0, "root"], *([0, dependent, label] for dependent in range(1, 5))]
    return {"words": [word] * 5, "graphs": {"syn": arcs}}


@pytest.fixture
def prepare_records(gcn_nmt, write_annotated_corpus, tmp_path):
    """Prepare JSON Lines records, which are passed by split, and return standard error."""

    def prepare(*flags, destination="data", succeeds=True, **records_by_split):
        arguments = ["-s=en", "-t=de", "--source-format=jsonl", "--destdir", tmp_path / destination]
        for split, records in records_by_split.items():
            arguments += [f"--{split}pref", write_annotated_corpus(split, records)]
        return gcn_nmt("prepare", "translation", *arguments, *flags, succeeds=succeeds).err

    return prepare


def test_prepare_keeps_unusual_text_and_its_arcs(prepare_text, tmp_path, annotator):
    summary = prepare_text(UNUSUAL_SOURCE, UNUSUAL_TARGET, "--testpref", tmp_path / "train")
    assert "train: 3 pairs kept, 3 dropped (2 empty, 1 too long)" in summary
    assert "test: 6 pairs kept, 0 dropped" in summary
    expected = []
    for source, target in (UNUSUAL_PAIRS[0], UNUSUAL_PAIRS[3], UNUSUAL_PAIRS[5]):
        sentence = annotator(source)
        expected.append((sentence.words, sentence.graphs, target))
    assert read_split(tmp_path / "data", "train") == expected

    test_pairs = read_split(tmp_path / "data", "test")
    assert [target for *_, target in test_pairs] == [target for _, target in UNUSUAL_PAIRS]
    long_words, long_graphs, _ = test_pairs[4]
    assert len(long_words) == len(long_graphs["syn"]) == 2100
    assert (tmp_path / "data" / "test.reference.txt").read_bytes() == UNUSUAL_TARGET
    tokenizer = DatasetDirectory.open(tmp_path / "data").schema.target_tokenizer
    assert Dictionary.load(str(tmp_path / "data" / "dict.de.txt")).symbols == tokenizer.symbols


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma), ("bz2", bz2)])
def test_prepare_reads_compressed_windows_text(prepare_text, read_files, tmp_path, suffix, module):
    prepare_text(SOURCE, TARGET, "--parser=none", "--srl=none")
    expected = read_files(tmp_path / "data")
    (tmp_path / "train.en").unlink()
    source = module.compress(b"\xef\xbb\xbf" + SOURCE.replace(b"\n", b" \r\n") + b"\r\n")
    prepare_text(
        source, TARGET[:-1], "--parser=none", "--srl=none", source_name=f"train.en.{suffix}"
    )
    assert read_files(tmp_path / "data") == expected


@pytest.mark.parametrize(
    ("file_name", "prefix", "content"),
    [
        ("pairs.tsv", "pairs.tsv", BITEXT),
        ("pairs.tsv.xz", "pairs", lzma.compress(b"en\tde\n" + BITEXT)),
        ("pairs.txt", "pairs.txt", BITEXT),
    ],
)
def test_prepare_reads_bitext(
    prepare_text, gcn_nmt, read_files, tmp_path, file_name, prefix, content
):
    prepare_text(SOURCE, TARGET)
    (tmp_path / file_name).write_bytes(content)
    arguments = ["-s=en", "-t=de", "--precision=fp32", "--destdir", tmp_path / "from_bitext"]
    arguments += ["--trainpref", tmp_path / prefix, "--validpref", tmp_path / "dev"]
    gcn_nmt("prepare", "translation", *arguments)
    assert read_files(tmp_path / "from_bitext") == read_files(tmp_path / "data")


def test_prepare_refuses_table_unless_format_is_text(prepare_text):
    for source, target in [(BITEXT, TARGET), (SOURCE, BITEXT)]:
        assert "tab-separated table" in prepare_text(source, target, succeeds=False)
        assert "train: 2 pairs kept" in prepare_text(source, target, "--source-format=text")


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (SOURCE + b"One more.\n", [], "has 3 sentences and"),
        (b"fine\n\xff\n", [], "train.en:2: not UTF-8"),
        (SOURCE.replace(b"\n", b"\r"), [], "lines end in CR alone"),
        (b"", [], "has 0 sentences"),
        (b"\n\n", [], "every training pair is empty"),
        (SOURCE, ["--vocab-size", "9"], "--vocab-size"),
        (SOURCE, ["-t", "fr"], "train.fr does not exist"),
        (SOURCE, ["-s", "de", "-t", "en"], "--parser stanza"),
    ],
)
def test_prepare_names_bad_input_and_keeps_old_data(
    prepare_text, read_files, tmp_path, source, flags, message
):
    prepare_text(SOURCE, TARGET, "--parser=none", "--srl=none")
    expected = read_files(tmp_path / "data")
    assert message in prepare_text(source, TARGET, *flags, succeeds=False)
    assert read_files(tmp_path / "data") == expected


def test_prepare_concatenates_prefixes(prepare_text, tmp_path):
    assert "train: 4 pairs kept" in prepare_text(SOURCE, TARGET, "--trainpref", tmp_path / "train")


def test_summary_counts_input_graphs(prepare_records):
    tree = [[-1, 1, "root"], [1, 0, "a"], [1, 2, "b"]]
    records = [
        {"words": [*"abc"], "graphs": {"syn": tree, "sem": []}},
        {"words": [*"abc"], "graphs": {"syn": tree, "sem": [[0, 1, "x"], [0, 2, "x"]]}},
        {"words": [*"abc"], "graphs": {"syn": tree}},
    ]
    summary = prepare_records(train=records, valid=records)
    assert "3.0 words; arcs: 2.0 syn, 0.7 sem" in summary
    assert "no sem annotation, and so no such arcs: 1 of 3" in summary
    assert "50.0% of sentences have no predicate; 50.0% of role arcs repeat" in summary


@pytest.mark.parametrize("sample_size", [100, 10])
def test_manifest_counts_kept_multi_sentence_pairs(
    prepare_text, tmp_path, monkeypatch, sample_size
):
    monkeypatch.setattr(split_writer, "_MAX_SENTENCE_SPLITTING_SAMPLE", sample_size)
    source = b"He left. She stayed.\n" * 10 + b"Dr. Lee left.\n" * 30 + b"He left. " * 300
    prepare_text(source, b"Ziel\n" * 41, "--parser=none", "--srl=none")
    statistics = DatasetDirectory.open(tmp_path / "data").splits["train"]
    assert (statistics["pairs"], statistics["multi_sentence_pairs"]) == (40, 10)


def test_prepare_stores_annotator_tags(prepare_text, tmp_path):
    prepare_text(b"A dog barks.\nDogs sleep.\n", TARGET)
    expected = {"upos": ["DET", "NOUN", "VERB", "PUNCT"], "lemma": [None, "dog", None, "."]}
    assert read_first_tags(tmp_path / "data", "train") == expected


def test_prepare_stores_input_tags_except_structural_ones(prepare_records, tmp_path, caplog):
    tags = {"case": ["upper", "lower"], "frame": ["a.01", ""], "token": ["Ab", ""]}
    prepare_records(train=[{"words": ["A", "b"], "tags": tags}], valid=[{"words": ["c"]}])
    assert read_first_tags(tmp_path / "data", "train") == {"case": ["upper", "lower"]}
    assert read_first_tags(tmp_path / "data", "valid") == {"case": [None]}
    assert "1 of 1 valid sentences lack the tag 'case'" in caplog.text


def test_prepare_limits_tag_labels_to_most_frequent(prepare_records, tmp_path):
    records = [{"words": ["a", "a"], "tags": {"sense": ["frequent"] * 2}}]
    for start in range(0, MAX_LABELS + 100, 100):
        senses = [str(number) for number in range(start, start + 100)]
        records.append({"words": ["a"] * 100, "tags": {"sense": senses}})
    prepare_records(train=records[::-1], valid=records[:1])
    assert len(DatasetDirectory.open(tmp_path / "data").schema.tags["sense"]) == MAX_LABELS
    assert read_first_tags(tmp_path / "data", "valid") == {"sense": ["frequent"] * 2}


@pytest.mark.parametrize("name", ["../tag", "coref", "syn"])
def test_prepare_refuses_tag_name(prepare_records, name):
    records = [{"words": ["a"], "graphs": {"coref": []}, "tags": {name: ["x"]}}]
    assert f"rename tag {name!r}" in prepare_records(train=records, valid=records, succeeds=False)


def test_reuse_keeps_schema_of_directory(prepare_text, gcn_nmt, tmp_path):
    prepare_text(SOURCE, TARGET)
    (tmp_path / "new-src.en.sgm").write_text('<doc>\n<seg id="1">Cats sleep.</seg>\n</doc>\n')
    (tmp_path / "new-ref.de.sgm").write_text('<doc>\n<seg id="1">Schläft <b></seg>\n</doc>\n')
    command = ["prepare", "translation", "-s=en", "-t=de", "--precision=fp32"]
    command += ["--testpref", tmp_path / "new", "--reuse", tmp_path / "data"]
    error = gcn_nmt(*command, "--destdir", tmp_path / "data", succeeds=False).err
    assert "would delete the train set" in error

    gcn_nmt(*command, "--destdir", tmp_path / "new")
    expected_schema = DatasetDirectory.open(tmp_path / "data").schema
    assert DatasetDirectory.open(tmp_path / "new").schema == expected_schema
    words, graphs, _ = read_split(tmp_path / "data", "train")[1]
    assert read_split(tmp_path / "new", "test") == [(words, graphs, "Schläft <b>")]


def test_reuse_stores_only_tags_of_directory(prepare_records, tmp_path):
    records = [{"words": ["a"], "tags": {"case": ["lower"]}}]
    prepare_records(train=records, valid=records)
    test_records = [{"words": ["A", "b"], "tags": {"case": ["upper", "lower"], "ner": ["O", "O"]}}]
    prepare_records("--reuse", tmp_path / "data", test=test_records, destination="new")
    assert read_first_tags(tmp_path / "new", "test") == {"case": [None, "lower"]}


def test_reuse_reports_unknown_arc_labels(prepare_records, tmp_path, caplog):
    known = build_tree_record("nsubj")
    unknown = build_tree_record("NSUBJ")
    prepare_records(train=[known], valid=[build_tree_record("nsubj", word="b")])
    flags = ["--reuse", tmp_path / "data"]
    prepare_records(*flags, test=[known] * 4, destination="new")
    assert not caplog.records
    prepare_records(*flags, test=[known] * 3 + [unknown], destination="new")
    assert "4 of 16 arcs (25%)" in caplog.text
    error = prepare_records(*flags, test=[known] + [unknown] * 3, destination="new", succeeds=False)
    assert "12 of 16 arcs (75%)" in error


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
def test_reuse_of_sentencepiece_model_is_lossless(prepare_text, tmp_path, model_type):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["Hund bellt", "Hunde", "ein Hund", "Hundes"]),
        model_prefix=tmp_path / "custom",
        model_type=model_type,
        vocab_size=40,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    flags = ["--reuse", tmp_path / "custom.model", "--testpref", tmp_path / "train"]
    prepare_text(UNUSUAL_SOURCE, UNUSUAL_TARGET, *flags, "--parser=none", "--srl=none")
    actual = [target for *_, target in read_split(tmp_path / "data", "test")]
    assert actual == [target for _, target in UNUSUAL_PAIRS]
    assert "▁Hund" in DatasetDirectory.open(tmp_path / "data").schema.target_tokenizer.symbols


def test_default_vocab_size_follows_pair_count():
    pair_counts = [150, 3000, 29_000, LARGE_CORPUS_PAIR_COUNT]
    sizes = [compute_default_vocab_size(count, ["abc"]) for count in pair_counts]
    assert sizes[0] < sizes[1] < 4000
    assert sizes[2:] == [8000, 16_000]


def test_default_vocab_size_covers_large_alphabet(prepare_text):
    characters = [chr(code_point) for code_point in range(0x4E00, 0x4E00 + 1000)]
    target = "".join(characters[:500]) + "\n" + "".join(characters[500:]) + "\n"
    flags = ["--parser=none", "--srl=none", "--max-length=600"]
    assert "train: 2 pairs kept" in prepare_text(SOURCE, target.encode(), *flags)


@pytest.mark.parametrize("pair_count", [150, 3000])
def test_default_vocabulary_has_few_rare_subwords(prepare_text, real_data, tmp_path, pair_count):
    sides = []
    for language in ("en", "de"):
        lines = list(read_text(real_data / "multi30k" / f"train.{language}.gz"))
        sides.append("\n".join(lines[:pair_count]).encode())
    prepare_text(*sides, "--parser=none", "--srl=none")
    directory = DatasetDirectory.open(tmp_path / "data")
    token_counts = Counter()
    for side in (0, 1):
        dataset = MMapIndexedDataset(str(directory.get_token_prefix("train", side)))
        for index in range(len(dataset)):
            token_counts.update(dataset[index].tolist())
    first_subword_id = 4 + 256  # after the special tokens and the bytes
    subword_ids = range(first_subword_id, len(directory.schema.target_tokenizer))
    rare_count = sum(token_counts[token_id] <= 2 for token_id in subword_ids)
    assert rare_count < 0.15 * len(subword_ids)
