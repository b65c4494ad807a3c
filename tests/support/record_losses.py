#!/usr/bin/env python
"""Run `fairseq-train` on one thread and write `loss / sample_size` of each training batch.

Usage: record_losses.py OUTPUT_FILE [ARGUMENT of fairseq-train]...

The output has one loss per line at full precision; fairseq's log rounds to 3 digits. This script
imports no package of gcn-nmt, so it runs unchanged against any release.
"""

import sys
from pathlib import Path

import torch
from fairseq.criterions import FairseqCriterion
from fairseq_cli.train import cli_main


def record_losses(output_path):
    losses = []

    def append_loss(module, _inputs, output):
        if isinstance(module, FairseqCriterion) and module.training:
            loss, sample_size, _ = output
            losses.append(loss.item() / int(sample_size))

    torch.set_num_threads(1)
    with torch.nn.modules.module.register_module_forward_hook(append_loss):
        cli_main()
    output_path.write_text("".join(f"{loss!r}\n" for loss in losses))


if __name__ == "__main__":
    record_losses(Path(sys.argv.pop(1)))
