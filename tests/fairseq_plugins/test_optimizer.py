import pytest
import torch
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.optim import AMPOptimizer
from fairseq.optim.adam import FairseqAdam
from torch.testing import assert_close

from fairseq_plugins.optimizer import AveragedAdam, AveragedAdamConfig


def test_averaged_adam_matches_fairseq_adam_and_averaging_formula():
    config = AveragedAdamConfig(lr=[0.1], adam_betas="(0.9, 0.98)", weight_decay=0.1, tpu=False)
    config.average_window = 0.5
    actual = torch.nn.Parameter(torch.ones(5))
    expected = torch.nn.Parameter(torch.ones(5))
    optimizer = AveragedAdam(config, [actual])
    reference_optimizer = FairseqAdam(config, [expected])
    history = []
    for _ in range(12):
        actual.grad = expected.grad = torch.randn(5)
        optimizer.step()
        reference_optimizer.step()
        history.append(expected.detach().clone())
    optimizer.swap_averaged_weights(use_average=True)
    assert_close(actual.data, (history[3] + 2 * history[7] + 3 * history[11]) / 6)
    optimizer.swap_averaged_weights(use_average=False)
    assert_close(actual, expected)


@pytest.fixture
def amp_optimizer(parse_flags):
    """The optimizer of `--fp16` for two weights of zero, with a loss scaler on the CPU."""
    cfg = convert_namespace_to_omegaconf(parse_flags("--arch", "gcn_birnn", "--fp16"))
    assert (cfg.common.fp16, cfg.common.amp) == (False, True)
    optimizer = AMPOptimizer.build_optimizer(cfg, [torch.nn.Parameter(torch.zeros(2))])
    optimizer._grad_scaler = torch.amp.GradScaler("cpu", init_scale=2.0**16)
    return optimizer


def run_amp_step(optimizer, gradients):
    [weights] = optimizer.params
    optimizer.backward(weights @ torch.tensor(gradients))
    optimizer.clip_grad_norm(1.0)
    optimizer.step()
    return weights.tolist()


def test_amp_unscales_gradients_once(amp_optimizer):
    actual = run_amp_step(amp_optimizer, [1e-2, 1e-5])
    assert actual == pytest.approx([-amp_optimizer.get_lr()] * 2, rel=0.01)


def test_amp_skips_step_after_overflow(amp_optimizer):
    assert run_amp_step(amp_optimizer, [torch.inf, 1.0]) == [0, 0]
    assert amp_optimizer.scaler.get_scale() == 2.0**15
