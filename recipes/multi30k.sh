#!/usr/bin/env bash
# Trains gcn_birnn, or another --arch, on Multi30k En-De, and scores test2016 with fairseq and with sacrebleu.
#   recipes/multi30k.sh CORPUS_DIRECTORY [WORK_DIRECTORY [FLAGS FOR fairseq-train...]]
# CORPUS_DIRECTORY contains {train,val,test_2016_flickr}.{en,de}.gz, from multi30k/dataset on GitHub.
set -euo pipefail
corpus_directory=$1
work_directory=${2:-runs/multi30k}

gcn-nmt prepare translation -s en -t de --destdir "$work_directory/data" \
    --trainpref "$corpus_directory/train" --validpref "$corpus_directory/val" \
    --testpref "$corpus_directory/test_2016_flickr"
fairseq-train "$work_directory/data" --user-dir fairseq_plugins --arch gcn_birnn \
    --save-dir "$work_directory/checkpoints" "${@:3}"
fairseq-generate "$work_directory/data" --user-dir fairseq_plugins --scoring sacrebleu \
    --path "$work_directory/checkpoints/checkpoint_best.pt" --results-path "$work_directory"

tail -n 1 "$work_directory/generate-test.txt"
grep -a '^D-' "$work_directory/generate-test.txt" | sort -V | cut -f 3- |
    sacrebleu "$corpus_directory/test_2016_flickr.de.gz" --format text --width 2
