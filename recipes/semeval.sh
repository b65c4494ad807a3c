#!/usr/bin/env bash
# The SemEval-2010 Task 8 table in docs/results.md, from the raw files.
#   recipes/semeval.sh CORPUS_DIRECTORY VECTORS WORK_DIRECTORY [ROW...]
# CORPUS_DIRECTORY contains TRAIN_FILE.TXT.gz and TEST_FILE_FULL.TXT.gz. Finished rows are skipped.
set -euo pipefail
train_file=$1/TRAIN_FILE.TXT.gz
test_file=$1/TEST_FILE_FULL.TXT.gz
vectors=$2
work_directory=$3
all_rows=(seed{1,2,3} roberta short aggcn c_gcn no-attention no-dense pruned random-tree attention-norm)
rows=("${@:4}")
((${#rows[@]})) || rows=("${all_rows[@]}")

[[ -e $work_directory/data/manifest.json ]] ||
    gcn-nmt prepare relations --train "$train_file" --test "$test_file" --dev-split random \
        --destdir "$work_directory/data"
for row in "${rows[@]}"; do
    flags=(--arch c_aggcn --vectors "$vectors")
    case $row in
    seed*) flags+=(--seed "${row#seed}") ;;
    roberta) flags=(--arch c_aggcn --pretrained FacebookAI/roberta-base --max-epoch 2) ;;
    short) ;;
    aggcn | c_gcn) flags[1]=$row ;;
    no-attention) flags+=(--no-aggcn-attention) ;;
    no-dense) flags+=(--no-aggcn-dense) ;;
    attention-norm) flags+=(--aggcn-attention-norm --no-graph-weight-decay) ;;
    pruned) flags+=(--prune 1) ;;
    random-tree) flags+=(--graph-control random) ;;
    *) echo "ROW is $row; expected one of: ${all_rows[*]}" >&2 && exit 1 ;;
    esac
    [[ $row =~ ^(seed.*|roberta|c_gcn|attention-norm)$ ]] || flags+=(--max-epoch 4)
    fairseq-train "$work_directory/data" --user-dir fairseq_plugins --task relation_extraction \
        "${flags[@]}" --save-dir "$work_directory/$row" >>"$work_directory/$row.log"
    gcn-nmt extract --path "$work_directory/$row/checkpoint_best.pt" \
        "$work_directory/data/test.jsonl" -o "$work_directory/$row.jsonl"
    echo "$row"
    gcn-nmt score relations --gold "$test_file" --pred "$work_directory/$row.jsonl" | sed -n 3,4p
done
