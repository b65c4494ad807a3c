"""`--optimizer averaged_adam`: torch's fused AdamW, and a running average of the weights."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import FairseqAdam, FairseqAdamConfig
from torch import Tensor, nn

_AVERAGING_INTERVAL = 4  # updates; consecutive weights differ too little to be worth a pass
_OTHER_WEIGHTS = "other_weights"
"""The key in a parameter's state of whichever weights, latest or averaged, the model lacks."""


@dataclass
class AveragedAdamConfig(FairseqAdamConfig):
    """The flags of `AveragedAdam`."""

    average_window: float = field(
        default=0.1,
        metadata={
            "help": "validate and save an average of the weights whose mean age is about this "
            "fraction of the updates so far; 0 for the latest weights"
        },
    )


@register_optimizer("averaged_adam", dataclass=AveragedAdamConfig)
class AveragedAdam(FairseqAdam):
    """AdamW with the polynomial-decay averaging of Shamir and Zhang (2013).

    The window of the average grows with the run, so it has the effect of a final decay of the
    learning rate without knowing when the run ends. The model has one set of weights and the
    optimizer's state has the other, so a checkpoint that is saved after a validation decodes with
    the average and still resumes exactly.

    A parameter may have the attributes `lr_scale` and `skips_weight_decay`.
    """

    def __init__(self, cfg: AveragedAdamConfig, params: Iterable[nn.Parameter]) -> None:
        FairseqOptimizer.__init__(self, cfg)
        members: dict[tuple[float, bool], list[nn.Parameter]] = {}
        for parameter in params:
            lr_scale = getattr(parameter, "lr_scale", 1.0)
            skips_decay = getattr(parameter, "skips_weight_decay", False)
            members.setdefault((lr_scale, skips_decay), []).append(parameter)
        groups = []
        for (lr_scale, skips_decay), parameters in sorted(members.items()):
            group = {"params": parameters, "lr_scale": lr_scale, "updates": 0}
            group["holds_average"] = False
            if skips_decay:
                group["weight_decay"] = 0.0
            groups.append(group)
        self._optimizer = torch.optim.AdamW(groups, fused=True, **self.optimizer_config)

    def set_lr(self, lr: float) -> None:
        for group in self.param_groups:
            group["lr"] = lr * group["lr_scale"]

    def get_lr(self) -> float:
        return self.param_groups[0]["lr"] / self.param_groups[0]["lr_scale"]

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: None = None) -> Tensor:
        """Clip as fairseq does, in a few kernels instead of one for each parameter."""
        return nn.utils.clip_grad_norm_(self.params, max_norm if max_norm > 0 else math.inf)

    @torch.no_grad()
    def step(self, *args: Any, **kwargs: Any) -> None:
        super().step(*args, **kwargs)
        for group in self.param_groups:
            group["updates"] += 1
            sample_count, remainder = divmod(group["updates"], _AVERAGING_INTERVAL)
            if remainder == 0 and self.cfg.average_window:
                self._update_average(group, 1 / (1 + self.cfg.average_window * (sample_count - 1)))

    @torch.no_grad()
    def swap_averaged_weights(self, use_average: bool) -> None:
        """Load the averaged weights into the model if `use_average`, and else the latest."""
        if use_average and not self.cfg.average_window:
            return
        for group in self.param_groups:
            if group["holds_average"] == use_average:
                continue
            group["holds_average"] = use_average
            for parameter in group["params"]:
                state = self.optimizer.state.get(parameter, {})
                if _OTHER_WEIGHTS in state:
                    current_weights = parameter.clone()
                    parameter.copy_(state[_OTHER_WEIGHTS])
                    state[_OTHER_WEIGHTS] = current_weights

    def _update_average(self, group: dict[str, Any], weight: float) -> None:
        """Move the averages of `group` toward the latest weights by the fraction `weight`."""
        averages = []
        parameters = []
        for parameter in group["params"]:
            state = self.optimizer.state.get(parameter)
            if not state:  # it has had no gradient
                continue
            if _OTHER_WEIGHTS not in state:
                state[_OTHER_WEIGHTS] = parameter.clone()
            averages.append(state[_OTHER_WEIGHTS])
            parameters.append(parameter)
        if parameters:
            torch._foreach_lerp_(averages, parameters, weight)
