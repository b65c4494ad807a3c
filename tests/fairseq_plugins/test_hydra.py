from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.state import read_state

CONFIG = """
hydra: {{run: {{dir: {directory}}}}}
common: {{user_dir: {user_dir}}}
task: {{_name: translation, data: {data}, precision: fp32}}
model: {{_name: gcn_transformer, encoder_layers: 2, decoder_layers: 1}}
optimization: {{max_update: 2, clip_norm: 0.0}}
"""


def test_hydra_train_applies_recipe_and_reports_error(run, parse_flags, toy, tmp_path, request):
    user_dir = request.config.rootpath / "fairseq_plugins"
    config = CONFIG.format(directory=tmp_path, user_dir=user_dir, data=toy)
    (tmp_path / "tiny.yaml").write_text(config)
    command = ["fairseq-hydra-train", "--config-dir", tmp_path, "--config-name", "tiny"]
    run(*command, "checkpoint.patience=-1", plugin=False)

    path = tmp_path / "checkpoints" / "checkpoint_last.pt"
    config = read_checkpoint(path).metadata.build_config()
    assert (config.base_encoder, config.encoder_layers) == ("transformer", 2)
    assert config.graphs == ["sem", "syn"]
    actual = read_state(path)["cfg"]
    expected = parse_flags("--arch", "gcn_transformer", data=toy)
    assert actual["optimizer"]["_name"] == "averaged_adam"
    assert actual["optimizer"]["lr"] == expected.lr
    assert actual["lr_scheduler"]["warmup_updates"] == expected.warmup_updates
    assert actual["optimization"]["clip_norm"] == 0  # specified, although it is fairseq's default
    assert actual["checkpoint"]["patience"] == -1

    error = run(*command, "common.seed=2", plugin=False, succeeds=False).stderr
    assert error.splitlines()[-1].startswith("gcn-nmt: error: --seed is 2")
