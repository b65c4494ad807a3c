"""Our beam search against fairseq's generator, and fairseq's other ways to decode."""

from argparse import Namespace
from itertools import pairwise
from typing import Any, NamedTuple

import pytest
import torch
from fairseq import tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

from fairseq_plugins.search import get_equivalent_search


class Decoding(NamedTuple):
    generator: Any
    sample: dict
    results: list


@torch.no_grad()
def randomize_model(network, sample, weight_std, eos_id):
    """Make `network` confident and likely to end, so that beams cross and end at several steps."""
    for parameter in network.parameters():
        parameter.normal_(std=weight_std)
    state = network.encode(sample["net_input"]["batch"])
    outputs = network.decode(sample["target"], state).outputs.flatten(0, 1)
    output_weight = network.output_layer[0]
    mean_output = outputs.mean(0)
    mean_best_logit = (outputs @ output_weight.T).amax(1).mean()
    output_weight[eos_id] = mean_output / mean_output.square().sum() * mean_best_logit * 0.9


@pytest.fixture(params=["gru", "transformer", "input-feeding"])
def decode(request, parse_flags, toy, tiny):
    """Decode a batch with untrained models that have each kind of decoder."""
    args = parse_flags(*tiny, "--decoder", request.param, "--decoder-layers=2", data=toy)
    cfg = convert_namespace_to_omegaconf(args)
    task = tasks.setup_task(cfg.task)
    models = [task.build_model(cfg.model).eval() for _ in range(2)]
    task.load_dataset("test")
    sample = task.dataset("test").collater(range(24))
    weight_std = 0.1 if request.param == "input-feeding" else 0.4
    for model in models:
        randomize_model(model.network, sample, weight_std, task.target_dictionary.eos())

    def decode_sample(model_count=1, prefix=None, **flags):
        ensemble = models[:model_count]
        settings = Namespace(**{"max_len_a": 1, "max_len_b": 3, **flags})
        generator = task.build_generator(ensemble, settings)
        return Decoding(generator, sample, task.inference_step(generator, ensemble, sample, prefix))

    return decode_sample


def list_token_ids(results):
    """Return the token ids of each hypothesis of each sentence."""
    token_ids = []
    for hypotheses in results:
        token_ids.append([hypothesis["tokens"].tolist() for hypothesis in hypotheses])
    return token_ids


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"beam": 1},
        {"model_count": 2, "beam": 12},
        {"lenpen": 0.6, "min_len": 3, "unkpen": 2, "temperature": 0.7},
        {"unnormalized": True, "beam": 3},
    ],
    ids=str,
)
def test_beam_search_matches_fairseq_generator(decode, flags):
    generator, sample, actual_results = decode(**flags)
    assert get_equivalent_search(generator)
    expected_results = generator.generate(None, sample)
    assert list_token_ids(actual_results) == list_token_ids(expected_results)
    lengths = set()
    for hypotheses in zip(actual_results, expected_results, strict=True):
        for actual, expected in zip(*hypotheses, strict=True):
            assert actual["score"] == pytest.approx(float(expected["score"]), abs=1e-4)
            assert actual["positional_scores"].allclose(expected["positional_scores"], atol=1e-4)
            lengths.add(len(actual["tokens"]))
    assert len(lengths) > 1 or generator.beam_size == 1


def test_fairseq_generator_options_apply(decode):
    _, sample, default_results = decode()
    assert list_token_ids(decode(sampling=True).results) != list_token_ids(default_results)

    prefix = sample["target"][:, :2]
    actual_prefixes = [best[:2] for best, *_ in list_token_ids(decode(prefix=prefix).results)]
    assert actual_prefixes == prefix.tolist()

    for best, *_ in list_token_ids(decode(no_repeat_ngram_size=2, min_len=6).results):
        assert len(set(pairwise(best))) == len(best) - 1

    for best, *_ in decode(print_alignment="hard").results:
        target_indices = [target_index for _, target_index in best["alignment"]]
        assert target_indices == list(range(len(best["tokens"]) - 1))
