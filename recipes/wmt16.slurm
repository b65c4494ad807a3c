#!/usr/bin/env bash
# Trains on WMT16 En-De on several nodes. Not tested on a cluster.
#   sbatch recipes/wmt16.slurm DATA_DIRECTORY SAVE_DIRECTORY [FLAGS FOR fairseq-train...]
# Activate the environment first. A job that is requeued or submitted again resumes.
#SBATCH --job-name=gcn-nmt
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
data_directory=$1
save_directory=$2
plugin_directory=$(gcn-nmt plugin-dir)
hostnames=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
first_hostname=${hostnames%%$'\n'*}
rendezvous_port=$((20000 + SLURM_JOB_ID % 10000))

srun torchrun --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node gpu \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" \
    --rdzv-endpoint "$first_hostname:$rendezvous_port" \
    --no-python fairseq-train "$data_directory" --user-dir "$plugin_directory" \
    --arch gcn_transformer_base --max-tokens 4096 --max-update 100000 --num-workers 2 \
    --save-dir "$save_directory" --tensorboard-logdir "$save_directory/tensorboard" "${@:3}"

fairseq-generate "$data_directory" --user-dir "$plugin_directory" \
    --path "$save_directory/checkpoint_best.pt" --results-path "$save_directory"
tail -n 1 "$save_directory/generate-test.txt"
