"""For each flag of fairseq's commands, where it has an effect on our models.

Flags are listed by their names in Python. One that is specified anywhere else is refused.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, auto


class Command(Flag):
    """fairseq's commands that run our tasks."""

    TRAIN = auto()
    GENERATE = auto()
    VALIDATE = auto()
    INTERACTIVE = auto()

    def format_names(self) -> str:
        """Return the executables' names, such as `fairseq-train, fairseq-validate`."""
        return ", ".join(f"fairseq-{str(command.name).lower()}" for command in self)


@dataclass(frozen=True)
class FlagRule:
    """Where a flag has an effect.

    Attributes:
        commands: The commands in which it has one.
        tasks: The only tasks for which it has one, or None for all.
        reason: For a flag that has none in any command, why, and the alternative if there is one.
    """

    commands: Command
    tasks: tuple[str, ...] | None = None
    reason: str = ""


def _refuse(reason: str) -> FlagRule:
    return FlagRule(Command(0), reason=reason)


_TRAIN = Command.TRAIN
_GENERATE = Command.GENERATE
_VALIDATE = Command.VALIDATE
_INTERACTIVE = Command.INTERACTIVE
_DECODING = _GENERATE | _INTERACTIVE
_ALL = _TRAIN | _VALIDATE | _DECODING
_TRANSLATION = ("translation",)

SEARCH_NAMES = """
    beam max_len_a max_len_b min_len match_source_len unnormalized lenpen unkpen temperature
    no_repeat_ngram_size sampling sampling_topk sampling_topp diverse_beam_groups
    diverse_beam_strength diversity_rate"""
"""The flags that configure the search for translations."""

_RULES: list[tuple[FlagRule, str]] = [
    (
        FlagRule(_ALL),
        """help data user_dir task cpu seed precision fp16 memory_efficient_fp16 max_tokens
        batch_size checkpoint_suffix source_lang target_lang skip_invalid_size_inputs_valid_test""",
    ),
    (
        FlagRule(_TRAIN | _GENERATE | _VALIDATE),
        "no_progress_bar log_interval log_format num_workers data_buffer_size",
    ),
    (
        FlagRule(_TRAIN),
        """arch vectors pretrained log_file aim_repo aim_run_hash tensorboard_logdir wandb_project
        azureml_logging profile empty_cache_freq

        amp amp_batch_retries fp16_init_scale min_loss_scale

        criterion label_smoothing sentence_avg optimizer adam_betas adam_eps weight_decay
        average_window use_old_adam fp16_adam_stats clip_norm update_freq lr lr_scheduler
        warmup_updates warmup_init_lr force_anneal lr_shrink

        max_epoch max_update stop_time_hours stop_min_lr patience

        required_batch_size_multiple curriculum grouped_shuffling skip_remainder_batch
        validate_interval validate_interval_updates validate_after_updates fixed_validation_seed
        disable_validation max_tokens_valid batch_size_valid max_valid_steps
        ignore_unused_valid_subsets

        ddp_backend ddp_comm_hook bucket_cap_mb find_unused_parameters gradient_as_bucket_view
        heartbeat_timeout broadcast_buffers

        save_dir restore_file continue_once finetune_from_model reset_dataloader reset_lr_scheduler
        reset_meters reset_optimizer optimizer_overrides save_interval save_interval_updates
        keep_interval_updates keep_interval_updates_pattern keep_last_epochs keep_best_checkpoints
        no_save no_epoch_checkpoints no_last_checkpoints no_save_optimizer_state
        best_checkpoint_metric maximize_best_checkpoint_metric load_checkpoint_on_all_dp_ranks""",
    ),
    (FlagRule(_TRAIN, ("translation", "annotation")), "train_subset"),
    (
        FlagRule(_TRAIN | _VALIDATE),
        """valid_subset device_id distributed_backend distributed_init_method distributed_port
        distributed_no_spawn all_gather_list_size""",
    ),
    (FlagRule(_TRAIN | _VALIDATE, _TRANSLATION), "eval_bleu eval_bleu_args"),
    (FlagRule(_TRAIN, _TRANSLATION), "cuda_graphs"),
    (FlagRule(_TRAIN | _GENERATE | _VALIDATE), "distributed_world_size distributed_rank"),
    (FlagRule(_VALIDATE | _DECODING), "path model_overrides"),
    (FlagRule(_GENERATE), "gen_subset num_shards shard_id quiet results_path scoring"),
    (FlagRule(_DECODING), "nbest"),
    (FlagRule(_ALL, _TRANSLATION), "no_shortlist"),
    (FlagRule(_DECODING, _TRANSLATION), f"{SEARCH_NAMES} print_alignment"),
    (
        FlagRule(_GENERATE, _TRANSLATION),
        """score_reference prefix_size lm_path lm_weight sacrebleu sacrebleu_tokenizer
        sacrebleu_lowercase sacrebleu_char_level""",
    ),
    (FlagRule(_INTERACTIVE), "input buffer_size constraints parser srl no_split_sentences"),
    (
        _refuse("fairseq implements it for TPUs; specify --precision bf16"),
        "tpu bf16 memory_efficient_bf16",
    ),
    (
        _refuse("their weights stay in fp32, under torch's loss scaler"),
        """fp16_no_flatten_grads fp16_scale_window fp16_scale_tolerance threshold_loss_scale
        on_cpu_convert_precision amp_scale_window debug_param_names""",
    ),
    (_refuse("fairseq reads --fp16-init-scale instead"), "amp_init_scale"),
    (
        _refuse("they train with data parallelism only"),
        """model_parallel_size pipeline_model_parallel pipeline_balance pipeline_devices
        pipeline_chunks pipeline_encoder_balance pipeline_encoder_devices pipeline_decoder_balance
        pipeline_decoder_devices pipeline_checkpoint zero_sharding no_reshard_after_forward
        fp32_reduce_scatter cpu_offload use_sharded_state not_fsdp_flatten_parameters
        checkpoint_shard_count slowmo_momentum slowmo_base_algorithm localsgd_frequency
        nprocs_per_node use_bmuf""",
    ),
    (
        _refuse("they average their weights by --average-window"),
        "store_ema ema_decay ema_start_update ema_seed_model ema_update_freq ema_fp32",
    ),
    (
        _refuse("they read and write plain text, with the vocabulary of the data directory"),
        """tokenizer bpe post_process replace_unk pad eos unk eval_bleu_detok eval_bleu_detok_args
        eval_tokenized_bleu eval_bleu_remove_bpe""",
    ),
    (
        _refuse("they have no position limit; gcn-nmt prepare limits the training lengths"),
        "max_source_positions max_target_positions truncate_source",
    ),
    (
        _refuse("they read and batch the data directory themselves"),
        """dataset_impl left_pad_source left_pad_target load_alignments upsample_primary
        num_batch_buckets required_seq_len_multiple combine_valid_subsets update_epoch_batch_itr
        update_ordered_indices_seed fix_batches_to_gpus use_plasma_view plasma_path""",
    ),
    (_refuse("fairseq-generate --gen-subset valid prints the samples"), "eval_bleu_print_samples"),
    (
        _refuse("fairseq then writes no checkpoint_best.pt and checkpoint_last.pt"),
        "write_checkpoints_asynchronously",
    ),
    (
        _refuse("it is for other kinds of models"),
        """quantization_config_path beam_mt max_len_a_mt max_len_b_mt lenpen_mt eos_token print_step
        iter_decode_eos_penalty iter_decode_max_iter iter_decode_force_max_iter
        iter_decode_with_beam iter_decode_with_external_reranker retain_iter_history
        decoding_format no_beamable_mm retain_dropout retain_dropout_modules""",
    ),
    (_refuse("it is for fairseq-hydra-train"), "reset_logging suppress_crashes"),
    (
        _refuse("fairseq ignores it"),
        "no_early_stop no_seed_provided fast_stat_sync distributed_num_procs",
    ),
]


def _index_rules() -> dict[str, FlagRule]:
    rules = {}
    for rule, names in _RULES:
        rules.update(dict.fromkeys(names.split(), rule))
    return rules


FLAG_RULES: Mapping[str, FlagRule] = _index_rules()

PREREQUISITES = {
    "aim_run_hash": "aim_repo",
    "amp_batch_retries": "amp",
    "diverse_beam_strength": "diverse_beam_groups",
    "fp16_init_scale": "amp",
    "lm_path": "lm_weight",
    "lm_weight": "lm_path",
    "min_loss_scale": "amp",
    "sampling_topk": "sampling",
    "sampling_topp": "sampling",
}
"""Each of these flags has an effect only together with the other."""
