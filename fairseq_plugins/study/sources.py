"""The source sentences of a translation split, with the graphs that the models read."""

from collections.abc import Iterator

from fairseq_plugins.dataset import BinarizedDataset
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.examples import decode_graphs
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.models.head import ExampleEncoder

_UNKNOWN_LABEL = "?"  # has id 0


def read_translation_sources(directory: DatasetDirectory, split: str) -> Iterator[Sentence]:
    """Decode the stored token ids and arcs of each example in `split` of `directory`."""
    schema = directory.schema
    dataset = BinarizedDataset(ExampleEncoder(None, schema), directory, split)
    label_names = {name: [_UNKNOWN_LABEL, *labels] for name, labels in schema.graphs.items()}
    for index in range(len(dataset)):
        example = dataset.read_example(index)
        words = schema.source_tokenizer.decode_words(example.encoding)
        yield decode_graphs(example, words, label_names)
