"""Every reader, on corrupted copies of a valid file, returns a result or raises `InputError`.

`GCN_NMT_FUZZ_ROUNDS=30000 pytest tests/gcn_nmt/test_fuzzing.py` runs for some minutes.
"""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from gcn_nmt import ROOT, Arc, InputError, Sentence
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.quantized import write_quantized
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.bitext import read_bitext
from gcn_nmt.formats.fairseq_output import read_system_output
from gcn_nmt.formats.frames import read_frames
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.formats.questions import read_answers, read_questions
from gcn_nmt.formats.raw_text import read_raw_lines
from gcn_nmt.formats.relation_labels import read_label_records
from gcn_nmt.formats.sentences import WRITERS, read_sentences, write_sentences
from gcn_nmt.formats.spans import read_spans
from gcn_nmt.formats.tagged import read_tagged_sentences
from gcn_nmt.formats.text import read_text
from gcn_nmt.formats.vectors import read_vectors
from gcn_nmt.tokenizers.sentencepiece import SentencePieceTokenizer

ROUND_COUNT = int(os.environ.get("GCN_NMT_FUZZ_ROUNDS", 400))
FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format1"
SPECIAL_TOKENS = [
    *'_ - . , : | = % # " [ ] { } [] {} 0 -1 99 1e999 NaN null true 1-2 1.1 Y <e1> </e2>'.split(),
    *["", " ", "\t", "\n", "\n\n", "\r", "\0", "²", "٣", "\\ud800", "9" * 5000, "[" * 5000],
]
COMPRESSORS = [
    bytes,
    partial(gzip.compress, mtime=0),
    partial(lzma.compress, preset=0),
    bz2.compress,
]

TREE = (Arc(1, 0, "nsubj"), Arc(ROOT, 1, "root"), Arc(1, 2, "obj"))
FRAME = (1, "sell.01", [(0, "A0"), (2, "A1")])
SENTENCE = Sentence(("Ana", "sold", "it"), {"syn": TREE}).with_frames([FRAME])
TACRED_RECORD = {
    "id": "x",
    "relation": "r",
    "token": ["a", "b"],
    "subj_type": "T",
    "subj_start": 0,
    "subj_end": 0,
    "obj_start": 1,
    "obj_end": 1,
    "stanford_pos": ["N", "V"],
    "stanford_head": [2, 0],
    "stanford_deprel": ["nsubj", "ROOT"],
}
RELATION_RECORD = {"words": ["a", "b"], "entities": [[0, 1], [1, 2, "T"]], "label": "r"}
RELATION_LAYOUTS = {
    "opennre": {"text": "a b", "h": {"pos": [0, 1]}, "t": {"pos": [2, 3]}, "relation": "r"},
    "fewrel": {"r": [{"tokens": ["a", "b"], "h": ["a", "Q", [[0]]], "t": ["b", "Q", [[1]]]}]},
    "conll04": {"tokens": ["a", "b"], "tags": ["U-A", "U-B"], "relations": [[0, 1, "r"]]},
    "candidates": RELATION_RECORD | {"relations": [[0, 1, "r"]], "candidates": [[1, 0]]},
    "dygie": {"sentences": [["a"]], "ner": [[[0, 0, "A"]]], "relations": [[[0, 0, 0, 0, "r"]]]},
    "offsets": {
        "text": "a b. C",
        "entities": [{"id": 1, "start": 0, "end": 1, "text": "a"}, [2, 3, "B"]],
        "relations": [{"head": 1, "tail": 1, "type": "r", "probability": 0.5}],
    },
}
METADATA_RECORD = {
    "id": "s1",
    "words": ["a", "b"],
    "source": "web",
    "graphs": {"syn": [[-1, 0, "root"]]},
    "conllu": {
        "comments": ["# note"],
        "misc": ["A=b", "_"],
        "extra_rows": [["1-2", "ab", *"________"]],
    },
}
NODE_RECORD = {
    "words": ["a"],
    "extra_nodes": [{"label": "x", "words": [0]}, {"label": "y"}],
    "graphs": {"g": [[1, 2, "p"]]},
}
PENMAN = '# ::id 1\n# ::tok a b\n(a / b~e.1 :ARG0-of (c / d :mod a) :op1 "A"~e.0,1)\n\n' * 2
QUESTION_RECORD = {
    "query": "r s",
    "candidates": ["a", "b"],
    "supports": ["s a"],
    "answer": "a",
    "coreference": [[[0, 0, 1]]],
}
CONLLU_WITH_METADATA = (
    '# sent_id = s1\n# json_fields = {"a": "b"}\n1-2\tzum\t_\t_\t_\t_\t_\t_\t_\tA=b\n'
    "1\tzu\t_\t_\t_\t_\t2\tcase\t2:case\t_\n1.1\tx\t_\t_\t_\t_\t_\t_\t2:dep\t_\n"
    "2\tdem\t_\t_\t_\t_\t0\troot\t0:root\tSpaceAfter=No\n"
)
CONLLU_PLUS = (
    "# global.columns = ID FORM HEAD DEPREL X:Y UP:PRED UP:ARGHEADS\n"
    "1\tGo\t0\troot\tz\tgo.01\tA0:1\n"
)
GENERATED_FRAMES = (
    "D-0\t0.0\tSentence=1|Word=2|Frame=a.01|Roles=1:A0\n"
    "D-1\t0.0\tSentence=2|Word=2|Frame=a.01|Roles=1:A0\n"
)


def format_sample(format):
    file = io.StringIO()
    write_sentences([SENTENCE, SENTENCE], file, format)
    return file.getvalue()


def read_frames_with_gold(path):
    gold_path = path.with_name("gold.conllu")
    gold_path.write_text(format_sample("conllu"))
    return read_frames(gold_path, path)


def read_brat_with_text(path):
    path.with_suffix(".txt").write_text("a b c")
    return read_instances(path)


def read_and_write_sentences(path):
    """Read `path`, and check that each writer accepts the sentences or raises `InputError`."""
    sentences = list(read_sentences(path))
    for format in WRITERS:
        write_sentences(sentences, io.TextIOWrapper(io.BytesIO(), "utf-8"), format)
    return sentences


# The reader and a valid text for each file name.
TEXT_SAMPLES = {
    "text": (partial(read_raw_lines, is_format_guessed=True), "One line.\nTwo.\n"),
    "text.sgm": (read_text, '<doc>\n<seg id="1">One.</seg>\n</doc>\n'),
    "bitext.tsv": (read_bitext, 'One.\tEins.\n"Two, ""2"""\tZwei.\n'),
    **{f"sample.{format}": (read_and_write_sentences, format_sample(format)) for format in WRITERS},
    "metadata.conllu": (read_and_write_sentences, CONLLU_WITH_METADATA),
    "metadata.jsonl": (read_and_write_sentences, json.dumps(METADATA_RECORD)),
    "plus.conllup": (read_and_write_sentences, CONLLU_PLUS),
    "merged.conllup": (
        read_and_write_sentences,
        "1\tGo\tgo\tV\t_\t_\t0\troot\t_\t_\tgo.01\tA0:1\tA0:1-1\n",
    ),
    "spans": (read_spans, '{"words": ["a", "b"], "verbs": [{"tags": ["B-V", "I-A"]}]}\n'),
    "marked": (read_instances, "7\t<e1>a</e1> b <e2>c</e2>\tr\n<e2>a</e2><e1>b</e1>\n"),
    "semeval": (read_instances, '1\t"<e1>a</e1> <e2>b</e2>"\nOther\nComment:\n\n' * 2),
    "tacred.json": (read_instances, json.dumps([TACRED_RECORD] * 2, indent=1)),
    "examples.jsonl": (read_instances, json.dumps(RELATION_RECORD)),
    "examples.csv": (read_instances, 'text,e1_start,e1_end,e2_start,e2_end\n"a, b",0,1,3,4\n'),
    **{name: (read_instances, json.dumps(record)) for name, record in RELATION_LAYOUTS.items()},
    "brat.ann": (read_brat_with_text, "T1\tA 0 1\ta\nT2\tB 2 3;4 5\tb c\nR1\tr X:T1 Y:T2\n"),
    "nodes.jsonl": (read_sentences, json.dumps(NODE_RECORD)),
    "graphs.amr": (read_sentences, PENMAN),
    "questions.json": (read_questions, json.dumps([QUESTION_RECORD] * 2, indent=1)),
    "answers": (partial(read_answers, question_ids=["1"]), '{"id": "1", "answer": "a"}\n'),
    "answer_key": (read_label_records, "1\tOther\n2\tCause-Effect(e1,e2)\n"),
    "extracted": (read_label_records, '{"id": "1", "relation": "r", "probabilities": {"r": 1}}\n'),
    "generated": (read_system_output, "S-0\ta\nD-1\t-0.5\tb\nD-0\t-1e-05\tc\n"),
    "frames": (read_frames_with_gold, GENERATED_FRAMES),
    "tags.conll": (read_tagged_sentences, "-DOCSTART- O\n\na B-X\n# I-X\nb O\n\nc S-Y\n"),
    "tags.iob2": (read_tagged_sentences, "# id = 1\n1\ta\tB-X\t-\n2\tb\tO\t-\n"),
    "tags.conllu": (read_tagged_sentences, CONLLU_WITH_METADATA.replace("SpaceAfter=No", "NE=B-X")),
    "tags.jsonl": (
        read_tagged_sentences,
        '{"tokens": ["a"], "tags": ["B-X"]}\n{"words": ["a"], "spans": [[0, 1, "X"]]}\n'
        '{"text": "a b", "spans": [{"start": 2, "end": 3, "label": "X", "text": "b"}]}\n',
    ),
    "vectors": (lambda path: read_vectors(path, {"a"}, 1), "2 2\na 0.5 1\nb -1 2e-3\n"),
}


def mutate_tokens(text, rng):
    """Return `text` as bytes, with one to three runs of tokens replaced by a random token."""
    tokens = re.findall(r'"\w*"|\w+|\W', text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(tokens) + 1)
        length = rng.choice([0, 1, 1, 1, 3, 9])
        tokens[start : start + length] = [rng.choice(SPECIAL_TOKENS + tokens)]
    return "".join(tokens).encode()


def mutate_bytes(content, rng):
    """Return `content` truncated or with one byte replaced, mostly near an end, as headers are."""
    max_distance = min(len(content), rng.choice([100, 5000, len(content)]))
    distance = rng.randrange(max_distance)
    offset = rng.choice([distance, len(content) - 1 - distance])
    if rng.random() < 0.1:
        return content[:offset]
    return content[:offset] + rng.randbytes(1) + content[offset + 1 :]


def mutate_text_file(text, rng):
    if rng.random() < 0.9:
        return mutate_tokens(text, rng)
    compress = rng.choice(COMPRESSORS)
    return mutate_bytes(compress(text.encode()), rng)


def count_refusals(read, path, contents):
    """Save each of `contents` at `path`, and count how often `read` raises `InputError`."""
    refusal_count = 0
    for content in contents:
        path.write_bytes(content)
        try:
            read(path)
        except InputError as error:
            assert "\n" not in str(error)
            refusal_count += 1
    return refusal_count


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_text_reader_raises_only_input_errors(name, tmp_path):
    reader, text = TEXT_SAMPLES[name]
    rng = random.Random(name)

    def read_all(path):
        return list(reader(path))

    assert count_refusals(read_all, tmp_path / name, [text.encode()]) == 0
    mutations = (mutate_text_file(text, rng) for _ in range(ROUND_COUNT))
    assert 0 < count_refusals(read_all, tmp_path / name, mutations) < ROUND_COUNT


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("model.pt", read_checkpoint),
        ("model.safetensors", read_checkpoint),
        ("tokenizer.model", SentencePieceTokenizer.from_sentencepiece_file),
    ],
)
def test_binary_reader_raises_only_input_errors(name, read, tmp_path):
    checkpoint_path = FIXTURE_DIRECTORY / "checkpoint_last.pt"
    shutil.copy(checkpoint_path, tmp_path / "model.pt")
    shutil.copy(FIXTURE_DIRECTORY / "data" / "segmenter.model", tmp_path / "tokenizer.model")
    checkpoint = read_checkpoint(checkpoint_path)
    write_quantized(checkpoint.metadata, checkpoint.weights, tmp_path / "model.safetensors")
    path = tmp_path / name
    content = path.read_bytes()
    rng = random.Random(name)
    assert count_refusals(read, path, [content]) == 0
    mutations = (mutate_bytes(content, rng) for _ in range(ROUND_COUNT // 10))
    assert count_refusals(read, path, mutations) > 0


def test_manifest_reader_raises_only_input_errors(tmp_path):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "data", tmp_path / "data")
    manifest_path = directory / "manifest.json"
    text = manifest_path.read_text()
    rng = random.Random(0)
    mutations = (mutate_tokens(text, rng) for _ in range(ROUND_COUNT // 4))
    assert count_refusals(lambda _: DatasetDirectory.open(directory), manifest_path, mutations) > 0
