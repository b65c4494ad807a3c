"""fairseq's two entry points for raw text translate as `Translator` does."""

import re
from pathlib import Path

import pytest
from fairseq.models import BaseFairseqModel
from fairseq_cli import interactive

from gcn_nmt import Translator
from gcn_nmt.errors import InputError

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_5_0"
DATA = RELEASE / "data" / "translation"
CHECKPOINT = RELEASE / "models" / "gcn_birnn" / "checkpoint_last.pt"
SENTENCES = (RELEASE / "sentences.txt").read_text(encoding="utf-8").splitlines()[:3]


@pytest.fixture(scope="module")
def translator():
    return Translator.load(CHECKPOINT, precision="fp32")


@pytest.fixture
def translate_interactively(parse_flags, tmp_path, capsys):
    """Run the `main` of `fairseq-interactive` on `lines`, and return the translations."""

    def translate(lines, *flags):
        input_path = tmp_path / "input.txt"
        input_path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        flags = ["--path", CHECKPOINT, "--precision=fp32", "--input", input_path, *flags]
        interactive.main(parse_flags(*flags, data=DATA, command="interactive"))
        return re.findall(r"^D-\d+\t\S+\t(.*)$", capsys.readouterr().out, re.MULTILINE)

    return translate


def test_interactive_splits_sentences_as_translator(translate_interactively, translator):
    lines = [" ".join(SENTENCES), "", SENTENCES[0]]
    expected_split = list(translator.translate(lines))
    expected_whole = list(translator.translate(lines, split_sentences=False))
    assert expected_split[0] == " ".join(translator.translate(SENTENCES)) != expected_whole[0]
    assert translate_interactively(lines, "--buffer-size", 3) == expected_split
    assert translate_interactively(lines, "--no-split-sentences") == expected_whole
    assert translate_interactively(lines[:1], "--print-alignment") == expected_whole[:1]


def test_interactive_includes_constraint(translate_interactively, translator):
    constraint = "Tante"
    assert constraint not in translator(SENTENCES[0])
    [actual] = translate_interactively([f"{SENTENCES[0]}\t{constraint}"], "--constraints")
    assert constraint in actual


def test_from_pretrained_translates_plain_text(translator):
    hub = BaseFairseqModel.from_pretrained(
        str(CHECKPOINT.parent), CHECKPOINT.name, str(DATA), precision="fp32"
    )
    expected = list(translator.translate(SENTENCES))
    assert hub.translate(SENTENCES) == expected
    assert hub.translate(" ".join(SENTENCES)) == " ".join(expected)
    assert hub.translate(SENTENCES[1], verbose=True) == expected[1]
    token_ids = hub.encode(SENTENCES[2])
    assert hub.decode(hub.generate(token_ids)[0]["tokens"]) == expected[2]
    with pytest.raises(InputError, match="pass the results of encode"):
        hub.generate(token_ids.clone())


def test_from_pretrained_refuses_other_task():
    model_directory = RELEASE / "models" / "gcn_srl"
    with pytest.raises(InputError, match="the checkpoint is for semantic_role_labeling"):
        BaseFairseqModel.from_pretrained(
            str(model_directory), "checkpoint_last.pt", str(RELEASE / "data" / "roles")
        )


@pytest.mark.parametrize(
    "flags", ["--sampling --beam 1", "--no-repeat-ngram-size 2", "--print-alignment"]
)
def test_fairseq_generator_translates_blank_line_as_empty(flags, translate_interactively):
    lines = ["", SENTENCES[0], " "]
    actual = translate_interactively(lines, "--buffer-size", 3, *flags.split())
    assert [bool(translation) for translation in actual] == [False, True, False]
