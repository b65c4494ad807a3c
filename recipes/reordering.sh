#!/usr/bin/env bash
# Trains on the synthetic reordering task, which a model can solve only if it distinguishes true arcs
# from fake ones. For both variants of the task, prints the test BLEU and the mean gate of each kind of arc.
#   recipes/reordering.sh [WORK_DIRECTORY]
set -euo pipefail
work_directory=${1:-runs/reordering}
python -m preprocess.reordering "$work_directory"

for variant_directory in "$work_directory"/{predecessor,place}; do
    echo "$variant_directory"
    checkpoint=$variant_directory/checkpoints/checkpoint_best.pt
    test_sources=$variant_directory/test.src.jsonl
    gcn-nmt prepare translation -s src -t tgt --source-format jsonl --source-units words \
        --trainpref "$variant_directory/train" --validpref "$variant_directory/valid" \
        --testpref "$variant_directory/test" --destdir "$variant_directory/data"
    fairseq-train "$variant_directory/data" --user-dir fairseq_plugins --arch gcn_birnn \
        --graph-layers order --graph-gain 0.2 --encoder-embed-dim 64 --encoder-hidden-size 128 \
        --encoder-layers 1 --decoder-ffn-embed-dim 128 --dropout 0 --edge-dropout 0 \
        --weight-decay 0.01 --max-tokens 1024 --max-epoch 10 \
        --save-dir "$variant_directory/checkpoints" >"$variant_directory/train.log"
    gcn-nmt translate --path "$checkpoint" --no-split-sentences "$test_sources" |
        gcn-nmt score translation --gold "$variant_directory/test.tgt" --pred -
    python - "$checkpoint" "$test_sources" <<'PYTHON'
import sys
from statistics import mean

from gcn_nmt import Translator
from gcn_nmt.formats.sentences import read_sentences

translator = Translator.load(sys.argv[1])
gates = []
for sentence in read_sentences(sys.argv[2]):
    gates.extend(translator.gates(sentence, split_sentences=False))
for arc_kind in ("true", "fake"):
    selected_gates = [gate for gate in gates if gate.arc.label.startswith(arc_kind)]
    mean_gate = mean((gate.along + gate.against) / 2 for gate in selected_gates)
    print(f"mean gate on {arc_kind} arcs: {mean_gate:.3f}")
PYTHON
done
