#!/usr/bin/env bash
# Runs the CPU speed benchmarks, as `make bench DATA=DIRECTORY` does. It first creates the data
# directories and the models that WORK_DIRECTORY does not contain.
#   benchmarks/all.sh DATA_DIRECTORY WORK_DIRECTORY [BENCHMARK...]
set -euo pipefail
data_directory=$1
work_directory=$2
requested_benchmarks=${*:3}
all_benchmarks="training decoding relations annotation entry_points task_entry_points sizes readers preparation"
script_directory=$(dirname "$0")
multi30k=$data_directory/multi30k
semeval=$data_directory/semeval2010-task8
propositions_prefix=$data_directory/up-english-ewt/en_ewt-up

train_briefly() { # DIRECTORY TASK ARCHITECTURE
    local directory=$1 task=$2 architecture=$3
    [ -e "$directory/model/checkpoint_last.pt" ] || fairseq-train "$directory/data" \
        --user-dir "$(gcn-nmt plugin-dir)" --task "$task" --arch "$architecture" \
        --max-update 200 --save-dir "$directory/model" >"$directory/log"
}

[ -e "$work_directory/multi30k/manifest.json" ] || gcn-nmt prepare translation -s en -t de \
    --trainpref "$multi30k/train" --validpref "$multi30k/val" \
    --testpref "$multi30k/test_2016_flickr" --destdir "$work_directory/multi30k"
[ -e "$work_directory/relations/data/manifest.json" ] || gcn-nmt prepare relations \
    --train "$semeval/TRAIN_FILE.TXT.gz" --test "$semeval/TEST_FILE_FULL.TXT.gz" \
    --destdir "$work_directory/relations/data"
[ -e "$work_directory/roles/data/manifest.json" ] || gcn-nmt prepare roles \
    --train "$propositions_prefix-train.conllu.gz" --valid "$propositions_prefix-dev.conllu.gz" \
    --destdir "$work_directory/roles/data"
[ -e "$work_directory/stanza/resources.json" ] || python "$script_directory/stanza_models.py" \
    "$data_directory/ud-english-ewt/en_ewt-ud-train.conllu.gz" "$work_directory/stanza" en \
    >"$work_directory/stanza.log" 2>&1
train_briefly "$work_directory/relations" relation_extraction c_aggcn
train_briefly "$work_directory/roles" semantic_role_labeling gcn_srl

for benchmark in ${requested_benchmarks:-$all_benchmarks}; do
    echo "== $benchmark, after $((SECONDS / 60)) minutes"
    script="$script_directory/$benchmark.py"
    case $benchmark in
    training)
        for architecture in gcn_birnn gcn_transformer; do
            python "$script" "$work_directory/multi30k" $architecture
        done
        python "$script" "$work_directory/roles/data" gcn_srl
        ;;
    decoding)
        for architecture in gcn_birnn gcn_transformer; do
            python "$script" "$work_directory/multi30k" $architecture "$work_directory"
        done
        ;;
    relations)
        python "$script" "$work_directory"/relations/{data,model/checkpoint_last.pt}
        ;;
    annotation)
        python "$script" "$work_directory/stanza" \
            "$data_directory/wmt-newstest/newstest2012.en.gz" "$multi30k/train.en.gz"
        ;;
    entry_points | sizes)
        python "$script" "$data_directory" "$work_directory"
        ;;
    task_entry_points)
        for task in tags relations; do
            gcn-nmt prepare $task --train "$data_directory/conll04/train.json.gz" \
                --valid "$data_directory/conll04/dev.json.gz" \
                --destdir "$work_directory/conll04-$task/data"
        done
        mkdir -p "$work_directory/qa"
        python -m preprocess.two_hop "$work_directory/qa"
        gcn-nmt prepare qa --train "$work_directory/qa/train.json" \
            --valid "$work_directory/qa/valid.json" --destdir "$work_directory/qa/data"
        train_briefly "$work_directory/conll04-tags" sequence_tagging gcn_tagger
        train_briefly "$work_directory/conll04-relations" relation_extraction gcn_pairs
        train_briefly "$work_directory/qa" question_answering entity_gcn_small
        python "$script" "$data_directory/wmt-newstest/newstest2012.en.gz" \
            "$work_directory/qa/data/train.jsonl" \
            "$work_directory"/{conll04-tags,conll04-relations,qa}/model/checkpoint_last.pt
        ;;
    readers)
        python "$script" "$data_directory"
        ;;
    preparation)
        for step in overhead growth start; do
            python "$script" $step "$data_directory/europarl/europarl-v7-first20k" "$work_directory"
        done
        ;;
    *)
        echo "BENCHMARK is $benchmark; expected one of: $all_benchmarks" >&2
        exit 1
        ;;
    esac
done
echo "== finished after $((SECONDS / 60)) minutes"
