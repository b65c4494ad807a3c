"""The checks of gpu_check.py on one training step: it never waits, and its replay equals it."""

import sys
from dataclasses import replace
from pathlib import Path

import torch

from fairseq_plugins.cuda_graphs import ReplayedStep
from fairseq_plugins.dataset import BinarizedDataset
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.tasks.translation.buckets import pad_to_bucket
from gcn_nmt.tasks.translation.model import build_translation_model

_BATCH_INDICES = (range(0, 5), range(5, 40), range(40, 45))  # the last reuses a graph's memory
_TOLERANCE = 0.01  # cuDNN's recurrent layers multiply in TF32, which has three digits


def check_replay(checkpoint_path: Path, data_directory: Path) -> None:
    """Require that replayed steps have the losses and the summed gradients of ordinary ones."""
    device = torch.device("cuda")
    metadata = read_checkpoint(checkpoint_path).metadata
    config = replace(metadata.build_config(), dropout=0.0, edge_dropout=0.0, graph_gain=0.5)
    model = build_translation_model(config, metadata.schema).to(device).train()
    encoder = metadata.build_example_encoder()
    dataset = BinarizedDataset(encoder, DatasetDirectory.open(data_directory), "train")
    batches = [encoder.collate(list(map(dataset.read_example, rows))) for rows in _BATCH_INDICES]
    pad_id = metadata.schema.tokenizer.pad_id

    def compute_losses(batch):
        return model.compute_losses(model(batch), batch, 0.1)

    def run_without_waiting(batch):
        torch.cuda.set_sync_debug_mode("error")
        losses = compute_losses(batch)
        losses["loss"].backward()
        torch.cuda.set_sync_debug_mode("default")
        return losses

    def collect_results(run_step, batches):
        model.zero_grad()
        losses = [run_step(move_to_device(batch, device))["loss"].detach() for batch in batches]
        gradients = [parameter.grad.flatten() for parameter in model.parameters()]
        return torch.stack(losses), torch.cat(gradients)

    expected_results = collect_results(run_without_waiting, batches)
    padded_batches = [pad_to_bucket(batch, pad_id, pad_id) for batch in batches]
    results = collect_results(ReplayedStep(model, compute_losses).run, padded_batches)
    for actual, expected in zip(results, expected_results, strict=True):
        error = float((actual - expected).norm() / expected.norm())
        if not error < _TOLERANCE:
            raise SystemExit(f"the relative error is {error}; expected less than {_TOLERANCE}")


if __name__ == "__main__":
    check_replay(*map(Path, sys.argv[1:]))
