"""Linguistic graphs in neural models: tokens -> backbone -> nodes -> graph stack -> head."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.instance import Entity, Instance
from gcn_nmt.graphs.question import Question
from gcn_nmt.graphs.sentence import ROOT, Arc, Node, Sentence

if TYPE_CHECKING:
    from gcn_nmt.annotate.annotator import Annotator
    from gcn_nmt.data.graph_batch import GraphBatch, batch_sentences
    from gcn_nmt.pipelines.answerer import QuestionAnswerer
    from gcn_nmt.pipelines.extractor import RelationExtractor
    from gcn_nmt.pipelines.tagger import Tagger
    from gcn_nmt.pipelines.translator import Translator

__all__ = [
    "ROOT",
    "Annotator",
    "Arc",
    "Entity",
    "GraphBatch",
    "InputError",
    "Instance",
    "Node",
    "Question",
    "QuestionAnswerer",
    "RelationExtractor",
    "Sentence",
    "Tagger",
    "Translator",
    "batch_sentences",
]

# These names are imported on first use, since their modules import torch.
_LAZY_EXPORTS = {
    "Annotator": "gcn_nmt.annotate.annotator",
    "GraphBatch": "gcn_nmt.data.graph_batch",
    "QuestionAnswerer": "gcn_nmt.pipelines.answerer",
    "RelationExtractor": "gcn_nmt.pipelines.extractor",
    "Tagger": "gcn_nmt.pipelines.tagger",
    "Translator": "gcn_nmt.pipelines.translator",
    "batch_sentences": "gcn_nmt.data.graph_batch",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORTS[name]), name)
