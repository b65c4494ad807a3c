"""Compare the training speed of an architecture with its fairseq baseline's, on the same data.

    python benchmarks/training.py DATA_DIRECTORY gcn_birnn|gcn_transformer|gcn_srl

The baseline runs without the plugin. gcn_srl has none, so it is compared with itself in fp32, in
predicates per second. The first logging interval of each run is a warm-up, and is excluded.
"""

import sys
from functools import partial

from fairseq_baseline import BASELINE_FLAGS
from harness import (
    PLUGIN_FLAGS,
    PRECISIONS,
    describe_hardware,
    measure_alternately,
    measure_training_speed,
    print_ratios,
)

LOG_INTERVAL = 15
UPDATE_COUNTS = {"fp32": 45, "bf16": 105}


def main(data_directory: str, architecture: str) -> None:
    command = ["fairseq-train", data_directory]
    model_flags = [*PLUGIN_FLAGS, "--arch", architecture]
    systems = {}
    if architecture in BASELINE_FLAGS:
        unit = "target tokens/s"
        baseline_command = [*command, *BASELINE_FLAGS[architecture]]
        systems["fairseq baseline"] = partial(
            measure_training_speed, baseline_command, UPDATE_COUNTS["fp32"], LOG_INTERVAL
        )
    else:
        unit = "predicates/s"
        model_flags += ["--task", "semantic_role_labeling"]
    for precision in PRECISIONS:
        our_command = [*command, *model_flags, "--precision", precision]
        systems[f"{architecture}, {precision}"] = partial(
            measure_training_speed, our_command, UPDATE_COUNTS[precision], LOG_INTERVAL
        )
    print(describe_hardware())
    print_ratios(measure_alternately(systems), unit)


if __name__ == "__main__":
    main(*sys.argv[1:])
