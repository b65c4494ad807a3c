#!/usr/bin/env bash
# The n-ary table in docs/results.md: five-fold cross-validation, scored over all test examples.
#   recipes/nary.sh CORPUS_DIRECTORY VECTORS WORK_DIRECTORY [ROW...]
# CORPUS_DIRECTORY contains {ternary,binary}/fold{0..4}.json.gz. Finished folds are skipped.
set -euo pipefail
corpus_directory=$1
vectors=$2
work_directory=$3
all_rows=(ternary binary disjoint disjoint-no-graph)
rows=("${@:4}")
((${#rows[@]})) || rows=("${all_rows[@]}")

for row in "${rows[@]}"; do
    files=("$corpus_directory"/ternary/fold?.json.gz)
    split_flags=(--dev-split random)
    flags=(--vectors "$vectors")
    case $row in
    ternary) ;;
    binary) files=("$corpus_directory"/binary/fold?.json.gz) ;;
    disjoint) split_flags=(--disjoint) ;;
    disjoint-no-graph)
        split_flags=(--disjoint)
        flags+=(--graph-layers none)
        ;;
    *) echo "ROW is $row; expected one of: ${all_rows[*]}" >&2 && exit 1 ;;
    esac
    echo "$row"
    [[ -e $work_directory/$row/data/fold4/manifest.json ]] ||
        gcn-nmt prepare relations --folds "${files[@]}" "${split_flags[@]}" \
            --destdir "$work_directory/$row/data" 2>&1 | tail -n 1
    for fold in fold{0..4}; do
        data_directory=$work_directory/$row/data/$fold
        run_directory=$work_directory/$row/$fold
        fairseq-train "$data_directory" --user-dir fairseq_plugins --task relation_extraction \
            --arch aggcn_nary "${flags[@]}" --max-epoch 2 --save-dir "$run_directory" \
            >>"$run_directory.log"
        gcn-nmt extract --path "$run_directory/checkpoint_best.pt" \
            "$data_directory/test.jsonl" -o "$run_directory.jsonl"
    done
    gcn-nmt score relations --gold <(cat "$work_directory/$row"/data/fold?/test.jsonl) \
        --pred <(cat "$work_directory/$row"/fold?.jsonl)
done
