"""The lexical shortlist, from `prepare` through a checkpoint to every way to translate."""

import random
import re

import numpy as np
import pytest
from scipy.sparse import csr_array

from gcn_nmt import Sentence, Translator
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.shortlist import NO_TOKEN, SHORTLIST_FILE_NAME, Shortlist
from gcn_nmt_cli.main import main
from preprocess.translation import shortlist as learning

FREQUENT_COUNT = 8
SOURCE_WORDS = "a b c d e f g h i j k l".split()
TRANSLATIONS = dict(zip(SOURCE_WORDS, "M N O P Q R S T U V W X".split(), strict=True))
PREPARE_FLAGS = ["prepare", "translation", "-s=en", "-t=de", "--parser=none", "--srl=none"]


@pytest.fixture(scope="module", autouse=True)
def shrink_shortlist():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(learning, "_FREQUENT_COUNT", FREQUENT_COUNT)
        monkeypatch.setattr(learning, "_TRANSLATION_COUNT", 2)
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A synthetic corpus that translates word by word, and its data directory."""
    directory = tmp_path_factory.mktemp("shortlist")
    rng = random.Random(0)
    flags = []
    for split, pair_count in {"train": 300, "valid": 4, "test": 6}.items():
        sources = [rng.sample(SOURCE_WORDS, rng.randint(1, 4)) for _ in range(pair_count)]
        targets = [[TRANSLATIONS[word] for word in words] for words in sources]
        for language, sentences in {"en": sources, "de": targets}.items():
            text = "".join(" ".join(words) + "\n" for words in sentences)
            (directory / f"{split}.{language}").write_text(text)
        flags.append(f"--{split}pref={directory / split}")
    assert main([*PREPARE_FLAGS, *flags, f"--destdir={directory / 'data'}"]) == 0
    return directory / "data"


@pytest.fixture(scope="module")
def checkpoint(data, train):
    save_dir = data.parent / "checkpoints"
    train(save_dir, "--graph-layers=none", "--max-update=1", "--no-epoch-checkpoints", data=data)
    return save_dir / "checkpoint_last.pt"


def list_candidates(shortlist, source_ids):
    [translations] = shortlist.select_translations(np.array([source_ids]))
    return {*shortlist.frequent_ids.tolist(), *translations.tolist()}


@pytest.mark.parametrize("is_joint_vocabulary", [True, False])
def test_translations_have_highest_cooccurrence(is_joint_vocabulary):
    rng = np.random.default_rng(0)
    sources, targets = rng.random((2, 200, 300)) < 0.02
    sources[:, 299] = False
    matrices = [csr_array(side.astype(np.float32)) for side in (sources, targets)]
    shortlist = learning.learn_shortlist(*matrices, 4, is_joint_vocabulary)
    frequent_ids = shortlist.frequent_ids.tolist()
    rare_ids = sorted(set(range(300)) - set(frequent_ids))
    assert frequent_ids[:4] == [0, 1, 2, 3]
    assert targets.sum(0)[frequent_ids[4:]].min() >= targets.sum(0)[rare_ids].max()
    for source_id, row in enumerate(shortlist.translations):
        counts = targets[sources[:, source_id]].sum(0)
        expected_counts = [count for count in sorted(counts[rare_ids])[-2:] if count]
        assert sorted(counts[row[:2][row[:2] != NO_TOKEN]]) == expected_counts
    assert (299 in list_candidates(shortlist, [299])) == is_joint_vocabulary


def test_prepare_lists_each_word_and_its_translation(data):
    shortlist = Shortlist.from_bytes((data / SHORTLIST_FILE_NAME).read_bytes())
    tokenizer = DatasetDirectory.open(data).schema.target_tokenizer
    for word, translation in TRANSLATIONS.items():
        candidates = list_candidates(shortlist, tokenizer.encode(word))
        assert candidates >= {*tokenizer.encode(word), *tokenizer.encode(translation)}
        assert len(candidates) < FREQUENT_COUNT + len(TRANSLATIONS) / 2


def test_data_for_fine_tuning_has_no_shortlist(data, gcn_nmt, tmp_path):
    prefix = data.parent / "test"
    flags = [f"--trainpref={prefix}", f"--validpref={prefix}", f"--reuse={data}"]
    gcn_nmt(*PREPARE_FLAGS, *flags, "--destdir", tmp_path / "data")
    assert not (tmp_path / "data" / SHORTLIST_FILE_NAME).exists()


@pytest.mark.parametrize("suffix", [".pt", ".safetensors"])
def test_exported_checkpoint_has_shortlist(data, checkpoint, gcn_nmt, tmp_path, suffix):
    output_path = (tmp_path / "model").with_suffix(suffix)
    gcn_nmt("export", checkpoint, "-o", output_path)
    expected = (data / SHORTLIST_FILE_NAME).read_bytes()
    assert read_checkpoint(output_path).metadata.shortlist == expected


def test_commands_agree_with_and_without_shortlist(data, checkpoint, gcn_nmt, run):
    scores = []
    for flags in ([], ["--no-shortlist"]):
        flags = ["--path", checkpoint, "--precision=fp32", "--nbest=1", *flags]
        rows = gcn_nmt("translate", data.parent / "test.en", *flags).out.split("\n")[:-1]
        scores.append([float(row.split("\t")[1]) for row in rows])
        log = run("fairseq-generate", data, *flags).stdout
        generated = sorted(re.findall(r"^H-(\d)\t(\S+)", log, re.MULTILINE))
        generated_scores = [float(score) * np.log(2) for _, score in generated]
        assert generated_scores == pytest.approx(scores[-1], abs=1e-3)
    assert scores[0] != scores[1]


def test_translator_result_does_not_depend_on_batch(checkpoint):
    translator = Translator.load(checkpoint, precision="fp32")
    sentences = [Sentence(tuple(SOURCE_WORDS[start : start + 3])) for start in range(12)]
    for sentence, batched in zip(sentences, translator.nbest(sentences, 3), strict=True):
        [alone] = translator.nbest([sentence], 3)
        assert [text for text, _ in batched] == [text for text, _ in alone]
        assert batched[0].score == pytest.approx(alone[0].score, abs=1e-5)
