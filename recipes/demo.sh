#!/usr/bin/env bash
# Runs the three commands of the README on a synthetic corpus. Needs no network.
set -euo pipefail
work_directory=runs/demo
text_directory=$work_directory/text

# Prints a command, runs it with its output in WORK_DIRECTORY/EXECUTABLE.log, and exits if it fails.
run_logged() { # EXECUTABLE ARGUMENT...
    local log_file=$work_directory/$1.log
    printf '\n$ %s\n' "$*"
    if ! "$@" >"$log_file" 2>&1; then
        tail "$log_file"
        exit 1
    fi
}

rm -rf "$work_directory"
echo "This corpus is SYNTHETIC: a small grammar generates it (preprocess/synthetic.py)."
python -m preprocess.demo "$text_directory"

run_logged gcn-nmt prepare translation -s en -t de --destdir "$work_directory/data" \
    --trainpref "$text_directory/train" --validpref "$text_directory/valid" \
    --testpref "$text_directory/test"
cat "$work_directory/gcn-nmt.log"

run_logged fairseq-train "$work_directory/data" --user-dir fairseq_plugins --arch gcn_birnn \
    --save-dir "$work_directory/checkpoints" \
    --max-epoch 5 --max-tokens 768 --warmup-updates 100 --dropout 0.1
sed -n 's/.*| valid | \(epoch [0-9]*\).*| bleu \([0-9.]*\) .*/\1: validation BLEU \2/p' \
    "$work_directory/fairseq-train.log"

run_logged fairseq-generate "$work_directory/data" --user-dir fairseq_plugins --scoring sacrebleu \
    --path "$work_directory/checkpoints/checkpoint_best.pt"
grep '^D-' "$work_directory/fairseq-generate.log" | sort -V | cut -f 3- |
    paste "$text_directory/test.en" - | awk -F '\t' 'NR <= 5 { print $1; print "  -> " $2 }'
grep '^Generate' "$work_directory/fairseq-generate.log"

echo
echo "A synthetic corpus is easy, so this score shows only that the pipeline works."
echo "For a real corpus, specify your own files as the three prefixes, or see recipes/multi30k.sh."
