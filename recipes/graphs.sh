#!/usr/bin/env bash
# Measures the effect of the graph on translation. Each table is one `gcn-nmt study`, which resumes
# if it was interrupted, and also reports the score that each model loses on random graphs.
#   [JOBS=N] [EPOCHS=N] recipes/graphs.sh DATA_DIRECTORY WORK_DIRECTORY TABLE...
# Tables on dev data: forms-birnn forms-bow. On test data: birnn ablations bow cnn transformer czech news.
# DATA_DIRECTORY contains multi30k/, and for news the directories that recipes/news_corpus.py reads.
set -euo pipefail
data_directory=$1
work_directory=$2
multi30k_flags="--max-tokens 1024 --max-epoch ${EPOCHS:-3}" # small batches converge in fewer epochs
czech_flags="--max-tokens 1024 --max-epoch ${EPOCHS:-2}"
news_flags="--dropout 0.1 --max-epoch ${EPOCHS:-2} --validate-interval 2 --save-interval 2"
no_graph_variant="--variant=no-graph=--graph-layers none"

prepare_dataset() { # DATASET TARGET_LANGUAGE TRAIN_PREFIX VALID_PREFIX TEST_PREFIX [FLAG...]
    local output_directory=$work_directory/$1
    [ -e "$output_directory/manifest.json" ] || gcn-nmt prepare translation -s en -t "$2" \
        --destdir "$output_directory" --trainpref "$3" --validpref "$4" --testpref "$5" "${@:6}"
}

prepare_multi30k() { # TARGET_LANGUAGE
    prepare_dataset "multi30k-$1" "$1" "$data_directory"/multi30k/{train,val,test_2016_flickr}
}

run_study() { # STUDY DATASET TRAINING_FLAGS [FLAG OF gcn-nmt study...]
    gcn-nmt study "$work_directory/$2" --workdir "$work_directory/$1" --flags="$3" --seeds 1 \
        --jobs "${JOBS:-1}" --format markdown "${@:4}"
}

compare_layer_forms() { # STUDY ARCHITECTURE VARIANT_FLAG...
    local layer_flags="--graph-gain 0.2 --no-graph-norm --edge-dropout 0.2"
    prepare_multi30k de
    run_study "$1" multi30k-de "$multi30k_flags --arch $2 $layer_flags" --split valid \
        "$no_graph_variant" --variant=scaled "${@:3}"
}

mkdir -p "$work_directory"
for table in "${@:3}"; do
    case $table in
    forms-birnn)
        compare_layer_forms "$table" gcn_birnn "--variant=from-zero=--graph-gain 0" \
            "--variant=all-edges=--graph-gain 0 --edge-dropout 0" \
            "--variant=normalized=--graph-norm" "--variant=joint=--graph-layers syn+sem,syn+sem" \
            "--variant=plain=--graph-residual plain"
        ;;
    forms-bow)
        compare_layer_forms "$table" gcn_bow \
            "--variant=strong=--graph-gain 1 --graph-norm --edge-dropout 0"
        ;;
    birnn)
        prepare_multi30k de
        run_study birnn multi30k-de "$multi30k_flags" --seeds 3 "$no_graph_variant" \
            --variant=graph "--variant=random=--graph-control random"
        ;;
    ablations) # shares the study directory of birnn, and so the first seed of its baseline
        prepare_multi30k de
        run_study birnn multi30k-de "$multi30k_flags" "$no_graph_variant" \
            "--variant=syntax=--graph-layers syn,syn" "--variant=semantics=--graph-layers sem,sem" \
            "--variant=self-loops=--graph-control self-loops"
        ;;
    bow | cnn | transformer)
        prepare_multi30k de
        run_study "$table" multi30k-de "$multi30k_flags --arch gcn_$table" \
            "$no_graph_variant" --variant=graph
        ;;
    czech)
        prepare_multi30k cs
        run_study czech multi30k-cs "$czech_flags" "$no_graph_variant" --variant=graph
        ;;
    news)
        train_prefix=$work_directory/long
        [ -e "$train_prefix.de" ] ||
            python "$(dirname "$0")/news_corpus.py" "$data_directory" "$train_prefix"
        prepare_dataset long-de de "$train_prefix" \
            "$data_directory"/wmt-newstest/newstest201{5,6} --max-length 100
        run_study news long-de "$news_flags" "$no_graph_variant" --variant=graph
        ;;
    *)
        echo "TABLE is $table; expected forms-birnn, forms-bow, birnn, ablations, bow, cnn," \
            "transformer, czech or news" >&2
        exit 1
        ;;
    esac
done
