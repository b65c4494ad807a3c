import pickle

from fairseq import utils
from torch.testing import assert_close

from fairseq_plugins.dataset import BinarizedDataset
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.tasks.translation.encoding import TranslationEncoder


def collect_device_types(value):
    if isinstance(value, dict):
        return set().union(*map(collect_device_types, value.values()))
    return set() if isinstance(value, int | list) else {value.device.type}


def test_sample_moves_to_device_completely(toy):
    directory = DatasetDirectory.open(toy)
    dataset = BinarizedDataset(TranslationEncoder(None, directory.schema), directory, "test")
    sample = utils.apply_to_sample(lambda tensor: tensor.to("meta"), dataset.collater([0, 1]))
    assert collect_device_types(sample) == {"meta"}


def test_dataset_collates_after_pickling_for_worker_process(toy):
    directory = DatasetDirectory.open(toy)
    dataset = BinarizedDataset(TranslationEncoder(None, directory.schema), directory, "test")
    expected = dataset.collater([0, 1])["net_input"]  # also caches the tokenizers in the schema
    worker_dataset = pickle.loads(pickle.dumps(dataset))
    del dataset  # closes its file descriptors
    assert_close(worker_dataset.collater([0, 1])["net_input"], expected)
