"""The choice of a translation model."""

from gcn_nmt.data.schema import Schema
from gcn_nmt.models.decoders.base import TranslationModel
from gcn_nmt.models.decoders.config import TranslationModelConfig
from gcn_nmt.models.decoders.gru import GRUTranslationModel
from gcn_nmt.models.decoders.input_feeding import InputFeedingTranslationModel
from gcn_nmt.models.decoders.pretrained import PretrainedTranslationModel
from gcn_nmt.models.decoders.transformer import TransformerTranslationModel


def build_translation_model(config: TranslationModelConfig, schema: Schema) -> TranslationModel:
    """Return the model that `config.decoder` selects."""
    match config.decoder:
        case "gru":
            return GRUTranslationModel(config, schema)
        case "transformer":
            return TransformerTranslationModel(config, schema)
        case "pretrained":
            return PretrainedTranslationModel(config, schema)
        case "input-feeding":
            return InputFeedingTranslationModel(config, schema)
