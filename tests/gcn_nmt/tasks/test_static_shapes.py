"""No head's training step reads a tensor's values on the host, so none waits for a GPU."""

from pathlib import Path

import pytest
import torch

from fairseq_plugins.dataset import BinarizedDataset
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.tasks.records import RecordEncoder

FIXTURES = Path(__file__).parents[2] / "fixtures"
RELEASE = FIXTURES / "release_0_5_0"


def read_examples(encoder, data_directory):
    if isinstance(encoder, RecordEncoder):
        records = encoder.read_records(data_directory / "valid.jsonl")
        return [item.example for item in encoder.encode_records(records[:3], training=True)]
    dataset = BinarizedDataset(encoder, DatasetDirectory.open(data_directory), "valid")
    return list(map(dataset.read_example, range(3)))


def get_release_paths(model_name, data_name):
    return RELEASE / "models" / model_name / "checkpoint_last.pt", RELEASE / "data" / data_name


HEADS = {
    "birnn": get_release_paths("gcn_birnn", "translation"),
    "transformer": get_release_paths("gcn_transformer", "translation"),
    "relations": get_release_paths("pretrained", "relations"),
    "roles": get_release_paths("gcn_srl", "roles"),
    "annotator": get_release_paths("annotator", "treebank"),
    "tagging": (FIXTURES / "tagging" / "checkpoint_last.pt", FIXTURES / "tagging" / "data"),
    "questions": (FIXTURES / "questions" / "model.pt", FIXTURES / "questions" / "data"),
}


@pytest.mark.parametrize(("checkpoint_path", "data_directory"), HEADS.values(), ids=HEADS)
def test_training_step_is_one_graph_on_tensors_without_values(
    checkpoint_path, data_directory, allow_autocast_on_meta
):
    checkpoint = read_checkpoint(checkpoint_path)
    encoder = checkpoint.metadata.build_example_encoder()
    device = torch.device("meta")
    model = checkpoint.build_model(device).train()
    batch = encoder.collate(read_examples(encoder, data_directory))
    batch = move_to_device(batch, device)

    @torch.compile(fullgraph=True, backend="eager")
    def compute_loss(batch):
        return model.compute_losses(model(batch), batch, 0.1)["loss"]

    torch.compiler.reset()
    with torch._dynamo.config.patch(allow_rnn=True):
        loss = compute_loss(batch)
    loss.backward()
    assert loss.is_meta
