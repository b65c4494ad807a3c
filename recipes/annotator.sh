#!/usr/bin/env bash
# Trains the built-in annotator, stores it in the package, and prints its table in docs/annotation.md.
#   recipes/annotator.sh UD_DIRECTORY UP_DIRECTORY [WORK_DIRECTORY]
# The directories contain en_ewt-ud-*.conllu.gz (Universal Dependencies 2.16) and
# en_ewt-up-*.conllu.gz (Universal Propositions 1.0).
set -euo pipefail
ud_prefix=$1/en_ewt-ud
up_prefix=$2/en_ewt-up
work_directory=${3:-runs/annotator}

gcn-nmt prepare treebank --destdir "$work_directory/data" \
    --train "$ud_prefix-train.conllu.gz" "$up_prefix-train.conllu.gz" \
    --valid "$ud_prefix-dev.conllu.gz" "$up_prefix-dev.conllu.gz"
fairseq-train "$work_directory/data" --user-dir fairseq_plugins --task annotation --arch annotator \
    --save-dir "$work_directory/checkpoints"
python - "$work_directory/checkpoints/checkpoint_best.pt" <<'PYTHON'
import sys
from pathlib import Path

from gcn_nmt.annotate.builtin import BUILTIN
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.quantized import write_quantized

checkpoint = read_checkpoint(Path(sys.argv[1]))
write_quantized(checkpoint.metadata, checkpoint.weights, BUILTIN)
PYTHON

score_annotations() { # GOLD_FILE INPUT_FILE
    local gold_file=$1 input_file=$2
    gcn-nmt annotate -o "$work_directory/predicted.conllu" "$input_file"
    gcn-nmt score parses --gold "$gold_file" --pred "$work_directory/predicted.conllu"
}
ud_test=$ud_prefix-test.conllu.gz
up_test=$up_prefix-test.conllu.gz
echo "UD test set, with gold word boundaries"
score_annotations "$ud_test" "$ud_test"
echo "UD test set, from raw sentences"
gzip -dc "$ud_test" | sed -n 's/^# text = //p' | score_annotations "$ud_test" -
echo "UP test set, with gold word boundaries"
score_annotations "$up_test" "$up_test"
