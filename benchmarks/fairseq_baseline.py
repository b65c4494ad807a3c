"""The translation baselines: fairseq's own models, prepared and trained without our plugin."""

import gzip
from pathlib import Path

import sentencepiece
from harness import run_command, write_lines

_SHARED_FLAGS = """
    --share-all-embeddings --encoder-embed-dim 256 --decoder-embed-dim 256 --optimizer adam
    --adam-betas (0.9,0.98) --lr 0.002 --lr-scheduler inverse_sqrt --warmup-updates 800
    --clip-norm 1 --max-tokens 2048 --criterion label_smoothed_cross_entropy --label-smoothing 0.1
    --max-epoch 18
"""
LSTM_FLAGS = f"""
    --arch lstm --encoder-bidirectional --encoder-hidden-size 256 --decoder-hidden-size 512
    --decoder-out-embed-dim 256 --dropout 0.3 {_SHARED_FLAGS}
""".split()
TRANSFORMER_FLAGS = f"""
    --arch transformer --encoder-layers 3 --decoder-layers 3 --encoder-ffn-embed-dim 512
    --decoder-ffn-embed-dim 512 --encoder-attention-heads 4 --decoder-attention-heads 4
    --encoder-normalize-before --decoder-normalize-before --dropout 0.2 {_SHARED_FLAGS}
""".split()
BASELINE_FLAGS = {"gcn_birnn": LSTM_FLAGS, "gcn_transformer": TRANSFORMER_FLAGS}
"""For each of our architectures, the training flags of the fairseq model of a similar size."""
DECODING_FLAGS = ["--max-len-a=2", "--max-len-b=10", "--required-batch-size-multiple=1"]
"""The output length limit and the batching that our plugin uses by default."""
MULTI30K_PREFIXES = {"train": "train", "valid": "val", "test": "test_2016_flickr"}


def prepare_multi30k(corpus_directory: Path, work_directory: Path) -> None:
    """Tokenize Multi30k with 8,000 joint subwords, and binarize it into `work_directory`/data."""
    work_directory.mkdir(parents=True, exist_ok=True)
    lines_by_file = {}
    for split, prefix in MULTI30K_PREFIXES.items():
        for language in ("en", "de"):
            path = corpus_directory / f"{prefix}.{language}.gz"
            with gzip.open(path, "rt", encoding="utf-8") as file:
                lines_by_file[f"{split}.{language}"] = [line.strip() for line in file]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines_by_file["train.en"] + lines_by_file["train.de"]),
        model_prefix=work_directory / "subwords",
        vocab_size=8000,
        character_coverage=1.0,
        minloglevel=2,
    )
    tokenizer = sentencepiece.SentencePieceProcessor(str(work_directory / "subwords.model"))
    for file_name, lines in lines_by_file.items():
        tokenized_lines = tokenizer.encode(lines, out_type=str)
        write_lines(work_directory / file_name, map(" ".join, tokenized_lines))
    command = ["fairseq-preprocess", "-s", "en", "-t", "de", "--joined-dictionary"]
    prefix_flags = [f"--{split}pref={work_directory / split}" for split in MULTI30K_PREFIXES]
    run_command([*command, *prefix_flags, "--destdir", work_directory / "data"])
