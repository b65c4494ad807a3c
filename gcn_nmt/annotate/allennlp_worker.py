"""The worker process that runs in AllenNLP's environment, on Python 3.9.

    allennlp_worker.py ARCHIVE OVERRIDES CUDA_DEVICE THREAD_COUNT

It prints an empty line when its model is loaded. Then it reads one JSON list of sentences per line,
and prints the predictor's output for each sentence on a line.
"""

import json
import os
import sys

_BATCH_SIZE = 32
_PUBLISHED_MODEL = "structured-prediction-srl-bert"
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


def main(archive: str, overrides: str, cuda_device: str, thread_count: str) -> None:
    """Serve the model in `archive`, or the published one, with the JSON object `overrides`."""
    responses = os.fdopen(os.dup(_STDOUT_DESCRIPTOR), "w")
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)  # the libraries print, even when imported
    import torch
    from allennlp.predictors import Predictor
    from allennlp_models.pretrained import load_predictor

    torch.set_num_threads(int(thread_count))
    options = {"cuda_device": int(cuda_device), "overrides": json.loads(overrides)}
    if archive:
        predictor = Predictor.from_path(archive, "semantic_role_labeling", **options)
    else:
        predictor = load_predictor(_PUBLISHED_MODEL, **options)
    print(file=responses, flush=True)
    for line in sys.stdin:
        inputs = [{"sentence": sentence} for sentence in json.loads(line)]
        for start in range(0, len(inputs), _BATCH_SIZE):
            for prediction in predictor.predict_batch_json(inputs[start : start + _BATCH_SIZE]):
                print(json.dumps(prediction), file=responses, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
