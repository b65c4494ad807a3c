"""Inspection of a semantic role labeler. `Annotator` labels text with one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import FILE, NONE, AnnotatorConfig
from gcn_nmt.annotate.labeler import RoleLabeler
from gcn_nmt.checkpoints.checkpoint import Checkpoint
from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.graphs.sentence import Arc, Sentence
from gcn_nmt.pipelines.base import Pipeline
from gcn_nmt.pipelines.inspection import Gate, Inspection, inspect_encoder, shift_arc
from gcn_nmt.tasks.roles.encoding import TASK, RoleEncoder
from gcn_nmt.tasks.roles.model import RoleModel


class RolePipeline(Pipeline[RoleModel, RoleEncoder]):
    """Shows the roles that a labeler predicts, with its gates."""

    task = TASK

    def __init__(self, checkpoints: Sequence[Checkpoint], config: AnnotatorConfig) -> None:
        if config.srl:
            raise InputError(f"--path is a role labeler, and --srl is {config.srl}; remove --srl")
        super().__init__(checkpoints, config)

    def inspect(self, line: Line) -> Inspection:
        """Return `line` with its predicted roles, and the first model's gates.

        The model encodes a sentence once for each predicate. A gate is the mean over these passes.
        """
        if isinstance(line, Sentence):
            line = line.without(self._labeler.assigns)
        parsed_sentence = self._annotate_for_inspection(line)
        if not parsed_sentence.words:
            return Inspection(parsed_sentence)
        [labeled_sentence] = self._labeler.annotate([parsed_sentence])
        sentence = parsed_sentence.completed(labeled_sentence)
        return Inspection(sentence, gates=self._compute_mean_gates(sentence))

    def _build_models(self, checkpoints: Sequence[Checkpoint]) -> list[RoleModel]:
        self._labeler = RoleLabeler((), checkpoints, self._device, self._precision)
        return self._labeler.models

    def _build_annotator(self, config: AnnotatorConfig) -> Annotator:
        """Return the training data's parser, or the default one if that data had its own trees."""
        fingerprint = self._schema.provenance
        language = fingerprint.get("language", config.language)
        parser_config = replace(config, srl=NONE, language=language)
        return Annotator(parser_config, None if fingerprint["kind"] == FILE else fingerprint)

    def _compute_mean_gates(self, sentence: Sentence) -> list[Gate]:
        windows = self._example_encoder.encode_predicate_windows(sentence, sentence.predicates)
        if not windows:
            windows = self._example_encoder.encode_detection_windows(sentence)
        gates_by_arc = defaultdict[tuple[int, str, Arc], list[Gate]](list)
        for window in windows:
            batch = self._build_batch(window.example)
            inspection = inspect_encoder(self._models[0].encoder, self._schema, sentence, batch)
            for gate in inspection.gates:
                arc = shift_arc(gate.arc, window.start)
                gates_by_arc[gate.layer, gate.graph, arc].append(gate)
        mean_gates = []
        for (layer_index, graph, arc), gates in gates_by_arc.items():
            forward_mean = fmean(gate.along for gate in gates)
            reverse_mean = fmean(gate.against for gate in gates)
            mean_gates.append(Gate(layer_index, graph, arc, forward_mean, reverse_mean))
        return mean_gates
