"""Briefly train real Stanza models, into a directory that `--parser stanza:DIRECTORY` reads.

    python benchmarks/stanza_models.py TREEBANK DIRECTORY LANGUAGE [tiny]

The models have Stanza's default sizes unless they are `tiny`. They have no word vectors, character
model or lemmatizer, so they are faster than Stanza's published models, and parse badly.
"""

import json
import sys
from contextlib import chdir
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from stanza.models import mwt_expander, parser, tagger, tokenizer
from stanza.utils.datasets import prepare_tokenizer_data

from gcn_nmt.formats.sentences import read_sentences, write_sentences
from gcn_nmt.graphs.sentence import Sentence

MAX_SENTENCES = 400
MAX_SENTENCE_CHARACTERS = 100  # the tokenizer's training sequence length
SENTENCES_PER_PARAGRAPH = 2  # so that the tokenizer learns to split sentences
PACKAGE = "own"

TRAINERS = {"tokenize": tokenizer, "mwt": mwt_expander, "pos": tagger, "depparse": parser}
TOKENIZER_FLAGS = """--txt_file=text --label_file=labels --dev_txt_file=text --dev_label_file=labels
    --dev_conll_gold=gold --mwt_json_file=mwt --conll_file=out --steps=120 --eval_steps=120"""
MWT_FLAGS = "--train_file=gold --eval_file=gold --gold_file=gold --output_file=out --dict_only"
# A model stores its batch size and uses it for inference, so that stays at Stanza's default.
PARSER_FLAGS = """--train_file=gold --eval_file=gold --no_pretrain --no_second_optim --max_steps=2
    --eval_interval=2"""
FLAGS = {
    "tokenize": TOKENIZER_FLAGS,
    "mwt": MWT_FLAGS,
    "pos": PARSER_FLAGS,
    "depparse": PARSER_FLAGS,
}
TINY_PARSER_FLAGS = "--hidden_dim=16 --num_layers=1 --no_char --deep_biaff_hidden_dim=16"
TINY_FLAGS = {
    "tokenize": "--hidden_dim=16 --lr0=0.02",
    "pos": TINY_PARSER_FLAGS,
    "depparse": TINY_PARSER_FLAGS,
}


def write_training_files(sentences: list[Sentence]) -> None:
    """Write the files that `FLAGS` name into the working directory."""
    with Path("gold").open("w", encoding="utf-8") as file:
        write_sentences(sentences, file)
    with Path("text").open("w", encoding="utf-8") as file:
        for start in range(0, len(sentences), SENTENCES_PER_PARAGRAPH):
            paragraph = sentences[start : start + SENTENCES_PER_PARAGRAPH]
            print(*(sentence.text for sentence in paragraph), end="\n\n", file=file)
    prepare_tokenizer_data.main("./text ./gold -o ./labels -m ./mwt".split())


def train_processor(processor: str, output_directory: Path, language: str, is_tiny: bool) -> None:
    """Train the model of `processor`, and save it where Stanza's pipeline looks for it."""
    model_directory = output_directory / language / processor
    model_directory.mkdir(parents=True, exist_ok=True)
    flags = [
        f"--shorthand={language}_{PACKAGE}",
        f"--lang={language}",
        f"--save_name={PACKAGE}.pt",
        f"--save_dir={model_directory}",
        *FLAGS[processor].split(),
    ]
    if is_tiny:
        flags += TINY_FLAGS.get(processor, "").split()
    TRAINERS[processor].main(flags)


def train_models(treebank: Path, output_directory: Path, language: str, is_tiny: bool) -> None:
    """Train each processor on the short sentences of `treebank`, and write `resources.json`."""
    short_sentences = (
        sentence
        for sentence in read_sentences(treebank)
        if len(sentence.text) < MAX_SENTENCE_CHARACTERS
    )
    sentences = list(islice(short_sentences, MAX_SENTENCES))
    write_training_files(sentences)
    has_multiword_tokens = any(len(sentence.tokens) < len(sentence.words) for sentence in sentences)
    packages = {"lemma": "identity"}
    for processor in TRAINERS:
        if processor != "mwt" or has_multiword_tokens:
            train_processor(processor, output_directory, language, is_tiny)
            packages[processor] = PACKAGE
    resources = {processor: {package: {}} for processor, package in packages.items()}
    resources |= {"lang_name": language, "packages": {"default": packages}}
    (output_directory / "resources.json").write_text(json.dumps({language: resources}))


def main() -> None:
    treebank = Path(sys.argv[1]).resolve()
    output_directory = Path(sys.argv[2]).resolve()
    language = sys.argv[3]
    is_tiny = sys.argv[4:] == ["tiny"]
    with TemporaryDirectory() as work_directory, chdir(work_directory):
        train_models(treebank, output_directory, language, is_tiny)


if __name__ == "__main__":
    main()
