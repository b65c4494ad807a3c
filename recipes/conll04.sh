#!/usr/bin/env bash
# The CoNLL04 table in docs/results.md: a tagger and a relation model from one corpus.
#   recipes/conll04.sh CORPUS_DIRECTORY WORK_DIRECTORY TRAINING_FLAG...
# CORPUS_DIRECTORY contains train.json.gz, dev.json.gz and test.json.gz. The flags select the
# backbone of both models, as in `--vectors FILE` or `--pretrained NAME --lr 1e-4`. A finished
# training is not repeated. The row of spaCy needs its pipeline en_core_web_sm.
set -euo pipefail
corpus=$1
work_directory=$2
training_flags=("${@:3}")

# train_model COMMAND_NAME TASK ARCHITECTURE
train_model() {
    local data_directory=$work_directory/$1-data
    [[ -e $data_directory/manifest.json ]] ||
        gcn-nmt prepare "$1" --train "$corpus/train.json.gz" --valid "$corpus/dev.json.gz" \
            --destdir "$data_directory"
    fairseq-train "$data_directory" --user-dir fairseq_plugins --task "$2" --arch "$3" \
        "${training_flags[@]}" --save-dir "$work_directory/$1" >>"$work_directory/$1.log"
}

# extract_and_score ROW SPLIT EXTRACT_FLAG...
extract_and_score() {
    local gold=$corpus/$2.json.gz
    local predictions=$work_directory/$1.$2.jsonl
    gcn-nmt extract "$gold" --path "$work_directory/relations/checkpoint_best.pt" "${@:3}" \
        -o "$predictions"
    gcn-nmt score relations --gold "$gold" --pred "$predictions"
}

train_model tags sequence_tagging gcn_tagger
train_model relations relation_extraction gcn_pairs

for row in tagger gold spacy; do
    case $row in
    tagger) entity_flags=(--entities "$work_directory/tags/checkpoint_best.pt") ;;
    gold) entity_flags=() ;;
    spacy) entity_flags=(--entities spacy) ;;
    esac
    dev_summary=$(extract_and_score $row dev "${entity_flags[@]}" --threshold 0 | tail -n 1)
    threshold=$(sed -E 's/.*: ([^,]+),.*/\1/' <<<"$dev_summary")
    echo "== $row entities; dev: $dev_summary"
    extract_and_score $row test "${entity_flags[@]}" --threshold "$threshold" | sed -n 1,6p
done
