#!/usr/bin/env bash
# Scores t5-small on Multi30k En-De test2016: untouched, fine-tuned with graphs, and without them.
# Then scores the untouched model on newstest2016.
#   recipes/pretrained.sh MULTI30K_DIRECTORY NEWSTEST_PREFIX [WORK_DIRECTORY [UPDATE_COUNT]]
# MULTI30K_DIRECTORY is as for multi30k.sh. NEWSTEST_PREFIX.{en,de}.gz are WMT's newstest2016.
set -euo pipefail
corpus_directory=$1
news_prefix=$2
work_directory=${3:-runs/pretrained}
update_count=${4:-130}

train_and_score() {
    local name=$1
    fairseq-train "$work_directory/data" --user-dir fairseq_plugins --arch gcn_pretrained \
        --save-dir "$work_directory/$name" --no-epoch-checkpoints "${@:2}"
    fairseq-generate "$work_directory/data" --user-dir fairseq_plugins --beam 4 --precision fp32 \
        --path "$work_directory/$name/checkpoint_last.pt" --results-path "$work_directory/$name"
    echo "$name: $(tail -n 1 "$work_directory/$name/generate-test.txt")"
}

gcn-nmt prepare translation -s en -t de --pretrained google-t5/t5-small \
    --trainpref "$corpus_directory/train" --validpref "$corpus_directory/val" \
    --testpref "$corpus_directory/test_2016_flickr" --destdir "$work_directory/data"
train_and_score untouched --graph-layers none --max-update 1 --lr 0 --disable-validation
train_and_score graph --max-update "$update_count"
train_and_score no-graph --max-update "$update_count" --graph-layers none

gcn-nmt translate --path "$work_directory/untouched/checkpoint_last.pt" --beam 4 --precision fp32 \
    < <(gzip -dc "$news_prefix.en.gz") > "$work_directory/newstest2016.de"
sacrebleu "$news_prefix.de.gz" --format text --width 2 < "$work_directory/newstest2016.de"
