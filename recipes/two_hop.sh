#!/usr/bin/env bash
# Trains Entity-GCN on the synthetic two-hop task, and prints the test accuracy without the graph, under
# the random control and with the graph. Each run has 3 epochs.
#   recipes/two_hop.sh [WORK_DIRECTORY] [SEED_COUNT]
set -euo pipefail
work_directory=${1:-runs/two_hop}
data=$work_directory/data
python -m preprocess.two_hop "$work_directory"
gcn-nmt prepare qa --train "$work_directory/train.json" --valid "$work_directory/valid.json" \
    --test "$work_directory/test.json" --destdir "$data"

gcn-nmt study "$data" --workdir "$work_directory/study" --seeds "${2:-3}" \
    --variant no-graph="--arch entity_gcn_small --graph-layers none" \
    --variant random="--arch entity_gcn_small --graph-control random" \
    --variant graph="--arch entity_gcn_small"
