#!/usr/bin/env bash
# Trains and scores c_aggcn on TACRED, with its entities masked as in the papers. TACRED needs an LDC
# license, so this script is tested only on its public sample.
#   recipes/tacred.sh CORPUS_DIRECTORY WORK_DIRECTORY [FLAGS FOR fairseq-train, such as --vectors FILE]
set -euo pipefail
corpus_directory=$1
work_directory=$2
test_file=$corpus_directory/test.json

gcn-nmt prepare relations --train "$corpus_directory/train.json" \
    --valid "$corpus_directory/dev.json" --test "$test_file" --destdir "$work_directory/data"
fairseq-train "$work_directory/data" --user-dir fairseq_plugins --task relation_extraction \
    --arch c_aggcn --entity-masks --save-dir "$work_directory/checkpoints" "${@:3}"
gcn-nmt extract --path "$work_directory/checkpoints/checkpoint_best.pt" "$test_file" |
    gcn-nmt score relations --gold "$test_file" --pred -
