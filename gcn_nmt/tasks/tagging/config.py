"""The options of a sequence tagger."""

from dataclasses import dataclass

from gcn_nmt.models.config import WordEncoderConfig, option


@dataclass(frozen=True)
class TaggingModelConfig(WordEncoderConfig):
    """The encoder, and the classifier of each word."""

    spelling_features: bool = option(True, "embed each word's shape, prefix and suffix")
    entity_pooling: bool = option(
        False, "read entity mentions, and max-pool each word with their words; for event triggers"
    )
    crf: bool = option(True, "train a CRF, instead of a softmax for each word")
    outside_penalty: float = option(
        0.0, "subtract this from the score of O in decoding, for recall", exclusive_maximum=100
    )
