#!/usr/bin/env bash
# The roles table in docs/results.md: Universal Propositions English, with gold predicates.
#   recipes/roles.sh CORPUS_DIRECTORY VECTORS WORK_DIRECTORY [ROW...]
# CORPUS_DIRECTORY contains en_ewt-up-{train,dev,test}.conllu.gz. Finished rows are skipped.
# The built-in parser was trained on this corpus, so the predicted trees are spaCy's.
set -euo pipefail
corpus_prefix=$1/en_ewt-up
vectors=$2
work_directory=$3
all_rows=(spacy-{default,0,1,2,no-gates} gold-{0,1})
rows=("${@:4}")
((${#rows[@]})) || rows=("${all_rows[@]}")

for row in "${rows[@]}"; do
    trees=${row%%-*}
    parser=spacy:en_core_web_sm
    [[ $trees != gold ]] || parser=none
    case ${row#*-} in
    default) flags=() ;;
    0) flags=(--graph-layers none) ;;
    1) flags=(--graph-layers syn) ;;
    2) flags=(--graph-layers syn,syn) ;;
    no-gates) flags=(--no-graph-gates) ;;
    *) echo "ROW is $row; expected one of: ${all_rows[*]}" >&2 && exit 1 ;;
    esac
    [[ $row == *-default ]] || flags+=(--max-epoch 3)
    task_flags=("$work_directory/$trees" --user-dir fairseq_plugins --task semantic_role_labeling)
    [[ -e $work_directory/$trees/manifest.json ]] ||
        gcn-nmt prepare roles --train "$corpus_prefix-train.conllu.gz" \
            --valid "$corpus_prefix-dev.conllu.gz" --test "$corpus_prefix-test.conllu.gz" \
            --parser "$parser" --destdir "$work_directory/$trees"
    fairseq-train "${task_flags[@]}" --arch gcn_srl --vectors "$vectors" "${flags[@]}" \
        --save-dir "$work_directory/$row" >>"$work_directory/$row.log"
    fairseq-generate "${task_flags[@]}" --path "$work_directory/$row/checkpoint_best.pt" \
        >"$work_directory/$row.out"
    echo "$row"
    gcn-nmt score roles --gold "$corpus_prefix-test.conllu.gz" \
        --pred "$work_directory/$row.out" | sed -n 1,4p
done
