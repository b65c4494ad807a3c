"""The adapter between one of the library's models and fairseq's trainer."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from typing import Any, ClassVar, get_args

from fairseq.models import BaseFairseqModel
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_plugins.dataset import Sample
from fairseq_plugins.task import GraphTask
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.migration import migrate_weight_names
from gcn_nmt.checkpoints.transfer import require_extension, transfer_weights
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import EncoderConfig, format_flag
from gcn_nmt.tasks.spec import TaskSpec

_NEW_LAYER_LR_SCALE = 8.0
_TOKEN_EMBEDDINGS = "encoder.backbone.embedding.weight"


class GraphModel(BaseFairseqModel):
    """Contains the model of `spec` as `network`, and exposes its config as flags."""

    spec: ClassVar[TaskSpec]

    def __init__(self, config: EncoderConfig, network: Any) -> None:
        super().__init__()
        self.config = config
        self.network = network

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        for option in fields(cls.spec.load_config_class()):
            flag = format_flag(option.name)
            shared: dict[str, Any] = {
                "help": option.metadata["help"] or SUPPRESS,
                "default": SUPPRESS,
            }
            if option.type is bool:
                parser.add_argument(flag, action=BooleanOptionalAction, **shared)
            else:
                choices = get_args(option.type) or None
                parser.add_argument(flag, type=type(option.default), choices=choices, **shared)

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> "GraphModel":
        is_our_task = isinstance(task, GraphTask) and task.directory is not None
        if not is_our_task or task.spec.name != cls.spec.name:
            raise InputError(
                f"--arch {args.arch} needs --task {cls.spec.name}, "
                "and one data directory that gcn-nmt prepare wrote for it"
            )
        config, initial_weights = task.configure_model(cls._read_options(args))
        model = cls(config, cls.spec.load_model_factory()(config, task.schema))
        initial_weights.load_into_model(model.network)
        if task.base_model and task.base_model.start.is_fine_tuning:
            base = read_checkpoint(task.base_model.start.path)
            require_extension(base.metadata.build_config(), config)
            task.transfer_report = transfer_weights(base, model.network, config, task.schema)
        if task.schema.has_pretrained_tokenizer:
            model._configure_fine_tuning()
        for parameter in model.network.encoder.iterate_undecayed_parameters():
            parameter.skips_weight_decay = True
        return model

    def forward(self, sample: Sample, label_smoothing: float) -> Any:
        """Return the losses of `sample`."""
        batch = sample["net_input"]["batch"]
        return self.network.compute_losses(self.network(batch), batch, label_smoothing)

    def upgrade_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        """Rename the weights of an earlier format in place. fairseq calls this before loading."""
        migrated = migrate_weight_names(state_dict)
        state_dict.clear()
        state_dict.update(migrated)

    def _configure_fine_tuning(self) -> None:
        """Raise the learning rate of the new layers, and freeze the token embeddings.

        Otherwise the embeddings of tokens that the data lacks would drift apart from the rest.
        """
        for name, parameter in self.network.named_parameters():
            if name == _TOKEN_EMBEDDINGS:
                parameter.requires_grad_(False)
            if not name.startswith(self.network.pretrained_prefix):
                parameter.lr_scale = _NEW_LAYER_LR_SCALE

    @classmethod
    def _read_options(cls, args: Namespace) -> dict[str, Any]:
        """Return the fields of the config that `args` specifies."""
        names = [option.name for option in fields(cls.spec.load_config_class())]
        options = {name: getattr(args, name) for name in names if name in args}
        if options.get("graph_control") in ("random", "shuffled-labels"):
            options.setdefault("graph_control_seed", args.seed)
        return options
