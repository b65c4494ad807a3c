#!/usr/bin/env bash
# The tables of entities and events in docs/results.md.
#   recipes/tagging.sh CORPUS_DIRECTORY VECTORS WORK_DIRECTORY [ROW...]
# CORPUS_DIRECTORY contains {litbank-events,wnut17,ewt-nner}/{train,dev,test}.conll.gz.
# Finished runs are skipped. The encoders and epoch caps suit one CPU core; these variables
# override them: PRETRAINED, MAX_EPOCH. JOBS is a study's number of concurrent runs, and
# OUTSIDE_PENALTY the value of --outside-penalty on the test set.
set -euo pipefail
corpus_directory=$1
vectors=$2
work_directory=$3
encoder=${PRETRAINED:-distilbert/distilroberta-base}
all_rows=(litbank-{static,pooling,pretrained,study} wnut-pretrained nner-study)
rows=("${@:4}")
((${#rows[@]})) || rows=("${all_rows[@]}")

for row in "${rows[@]}"; do
    if [[ " ${all_rows[*]} " != *" $row "* ]]; then
        echo "ROW is $row; expected one of: ${all_rows[*]}" >&2 && exit 1
    fi
    case ${row%%-*} in
    litbank) corpus=litbank-events prepare_flags=(--entity-column 3) ;;
    wnut) corpus=wnut17 prepare_flags=() ;;
    # The built-in parser was trained on this corpus's text.
    nner) corpus=ewt-nner prepare_flags=(--parser spacy:en_core_web_sm --srl none) ;;
    esac
    prefix=$corpus_directory/$corpus
    data=$work_directory/${row%%-*}
    [[ -e $data/manifest.json ]] ||
        gcn-nmt prepare tags --train "$prefix/train.conll.gz" --valid "$prefix/dev.conll.gz" \
            --test "$prefix/test.conll.gz" --label-column 2 "${prepare_flags[@]}" --destdir "$data"

    echo "$row"
    case ${row#*-} in
    static) flags=(--vectors "$vectors") ;;
    pooling) flags=(--vectors "$vectors" --entity-pooling) ;;
    pretrained) flags=(--pretrained "$encoder" --max-epoch "${MAX_EPOCH:-2}") ;;
    study)
        gcn-nmt study "$data" --workdir "$work_directory/$row" --seeds 3 --jobs "${JOBS:-1}" \
            --flags="--vectors ${vectors@Q} --max-epoch ${MAX_EPOCH:-3}" \
            --variant "no-graph=--graph-layers none --source-factors upos" \
            --variant graph= --variant "random=--graph-control random"
        continue
        ;;
    esac
    task_flags=("$data" --user-dir fairseq_plugins --task sequence_tagging)
    fairseq-train "${task_flags[@]}" --arch gcn_tagger "${flags[@]}" \
        --save-dir "$work_directory/$row" >>"$work_directory/$row.log"
    fairseq-generate "${task_flags[@]}" --path "$work_directory/$row/checkpoint_best.pt" \
        --model-overrides "{'outside_penalty': ${OUTSIDE_PENALTY:-0.0}}" \
        >"$work_directory/$row.out" 2>>"$work_directory/$row.log"
    gcn-nmt score tags --gold "$prefix/test.conll.gz" --label-column 2 \
        --pred "$work_directory/$row.out" | sed -n 1,2p
done
