#!/usr/bin/env bash
# The Europarl tables in docs/results.md. Each row trains one model, and translates the test set.
#   recipes/europarl.sh CORPUS_DIRECTORY WORK_DIRECTORY [ROW...]
# CORPUS_DIRECTORY contains {train,dev,test}.{en,de}.gz. Finished rows are skipped.
# A row is a backbone and its options, joined by +, as in birnn+gcn+factors+chain+seed2.
set -euo pipefail
corpus_directory=$1
work_directory=$2

no_graph="--graph-layers none --source-factors none --graph-position output --graph-weight-decay"
schedule="--max-tokens 8192 --max-epoch 12 --validate-interval 4 --save-interval 4 --dropout 0.2"
declare -A part_flags=(
    [birnn]="--arch gcn_birnn $no_graph"
    [transformer]="--arch gcn_transformer $no_graph --graph-attention-bias none --no-local-attention-bias"
    [papers]="--arch gcn_birnn_news_commentary $no_graph --encoder-hidden-size 512 --lr 0.002"
    [gcn]="--graph-layers syn,syn,sem,sem"
    [syn]="--graph-layers syn,syn"
    [sem]="--graph-layers sem,sem"
    [factors]="--source-factors upos,deprel,role"
    [lemmas]="--source-factors upos,lemma,deprel,role"
    [undecayed]="--no-graph-weight-decay"
    [input]="--graph-position input"
    [middle]="--graph-position middle"
    [strong]="--graph-gain 0.5 --graph-norm --edge-dropout 0"
    [local]="--local-attention-bias"
    [tree]="--graph-attention-bias syn"
    [chain]="--graph-control chain"
    [random]="--graph-control random"
    [seed2]="--seed 2"
    [seed3]="--seed 3"
)

prepare_dataset() { # SOURCE_UNITS
    [[ ! -e $work_directory/$1/manifest.json ]] || return 0
    paste <(zcat "$corpus_directory/train.en.gz") <(zcat "$corpus_directory/train.de.gz") |
        awk -F '\t' 'split($1, words, " ") <= 40 && ++count <= 60000' >"$work_directory/$1.tsv"
    gcn-nmt prepare translation -s en -t de --source-units "$1" --destdir "$work_directory/$1" \
        --trainpref "$work_directory/$1.tsv" --validpref "$corpus_directory/dev" \
        --testpref "$corpus_directory/test"
}

mkdir -p "$work_directory"
prepare_dataset pieces
for row in "${@:3}"; do
    units=pieces
    [[ $row != papers* ]] || units=words
    prepare_dataset $units
    flags=$schedule
    for part in ${row//+/ }; do
        flags+=" ${part_flags[$part]?is not one of: ${!part_flags[*]}}"
    done
    data_flags=("$work_directory/$units" --user-dir fairseq_plugins)
    output=$work_directory/$row
    fairseq-train "${data_flags[@]}" $flags --max-tokens-valid 20000 --save-dir "$output" >>"$output.log"
    fairseq-generate "${data_flags[@]}" --path "$output/checkpoint_best.pt" >"$output.out"
    echo "$row"
    grep -a '| valid |' "$output.log" | tail -n 1
done
