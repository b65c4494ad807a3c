#!/usr/bin/env bash
# Fine-tunes a translation model on 2,000 Europarl pairs, and compares it with the untouched model
# and with one that is trained on these pairs alone.
#   recipes/finetune.sh CHECKPOINT CORPUS_DIRECTORY [WORK_DIRECTORY [FLAGS FOR THE BASELINE...]]
# CORPUS_DIRECTORY contains Europarl as {train,dev}.{en,de}.gz. Training validates on 100 further
# pairs of train, so the first 500 pairs of dev are used only for the final scores.
set -euo pipefail
checkpoint=$1
corpus_directory=$2
work_directory=${3:-runs/finetune}

mkdir -p "$work_directory"
for language in en de; do
    zcat "$corpus_directory/train.$language.gz" | sed -n 1,2000p > "$work_directory/train.$language"
    zcat "$corpus_directory/train.$language.gz" | sed -n 3001,3100p > "$work_directory/valid.$language"
    zcat "$corpus_directory/dev.$language.gz" | sed -n 1,500p > "$work_directory/dev.$language"
done
corpus_flags=(-s en -t de --trainpref "$work_directory/train" --validpref "$work_directory/valid")

gcn-nmt prepare translation "${corpus_flags[@]}" --reuse "$checkpoint" --destdir "$work_directory/reused"
fairseq-train "$work_directory/reused" --user-dir fairseq_plugins \
    --finetune-from-model "$checkpoint" --save-dir "$work_directory/fine-tuned"

gcn-nmt prepare translation "${corpus_flags[@]}" --destdir "$work_directory/data"
fairseq-train "$work_directory/data" --user-dir fairseq_plugins --arch gcn_birnn \
    --save-dir "$work_directory/baseline" "${@:4}"

for model in "$checkpoint" "$work_directory"/{baseline,fine-tuned}/checkpoint_best.pt; do
    echo "$model"
    gcn-nmt translate "$work_directory/dev.en" --path "$model" |
        sacrebleu "$work_directory/dev.de" --metrics bleu chrf --format text --width 2
done
