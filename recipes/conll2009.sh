#!/usr/bin/env bash
# The labeler of Marcheggiani and Titov (2017) on CoNLL-2009, from its predicted columns.
#   recipes/conll2009.sh TRAIN DEV TEST WORK_DIRECTORY [FLAGS FOR fairseq-train...]
# The corpus is licensed by the LDC, so this has run on the trial files only.
set -euo pipefail
train_file=$1
dev_file=$2
test_file=$3
work_directory=$4

gcn-nmt prepare roles --train "$train_file" --valid "$dev_file" --test "$test_file" --parser none \
    --destdir "$work_directory/data"
fairseq-train "$work_directory/data" --user-dir fairseq_plugins --task semantic_role_labeling \
    --arch gcn_srl_conll09 --save-dir "$work_directory/checkpoints" "${@:5}"
gcn-nmt annotate "$test_file" --source-format conll2009 --keep-predicates --format conll2009 \
    --srl "$work_directory/checkpoints/checkpoint_best.pt" -o "$work_directory/predicted.txt"
gcn-nmt score roles --gold "$test_file" --pred "$work_directory/predicted.txt"
