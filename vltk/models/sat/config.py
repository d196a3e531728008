"""The recipe keys of Show-Attend-Tell."""

from typing import Literal

from pydantic import Field

from vltk.models.config import ModelConfig


class SatConfig(ModelConfig):
    encoder: str = Field(
        "google/siglip-base-patch16-224",
        description="a timm name, or a transformers hub id or folder",
    )
    pretrained: bool = Field(True, description="false starts the encoder from random weights")
    finetune: bool = Field(False, description="train the encoder too, instead of caching it")
    encoder_stage: int | None = Field(
        None, description="which of a timm encoder's feature maps to use; null is its output"
    )
    image_size: int = Field(224, ge=16, le=4096, description="the side of the encoder's input")
    resize: Literal["squash", "crop"] = Field(
        "squash", description="squash the whole image, or crop the centre 7/8 of its short side"
    )
    grid: int | None = Field(7, ge=1, description="pool the feature map to this side at most")
    summary_token: bool = Field(
        True, description="also attend to the encoder's whole-image vector, if it has one"
    )
    feature_norm: bool = Field(True, description="standardise each annotation vector")

    attention: Literal["soft", "hard"] = Field("soft", description="soft or hard")
    embedding_size: int = Field(256, ge=1)
    hidden_size: int = Field(384, ge=1, description="the LSTM's width")
    attention_size: int = Field(256, ge=1)
    attention_layers: int = Field(1, ge=1, le=2, description="layers that project the annotations")
    init_layers: int = Field(1, ge=1, le=2, description="layers from the mean feature to h and c")
    tie_embeddings: bool = Field(True, description="the output layer reuses the word embeddings")
    dropout: float = Field(0.3, ge=0, lt=1)
    feature_dropout: float = Field(0.3, ge=0, lt=1, description="drops channels of the annotations")
    label_smoothing: float = Field(0.1, ge=0, lt=1)

    gate: bool = Field(True, description="soft: scale the context by the gate beta")
    coverage_weight: float = Field(0.0, ge=0, description="soft: the doubly stochastic penalty")
    reinforce_weight: float = Field(0.1, ge=0, description="hard: 1 gives the unbiased gradient")
    entropy_weight: float = Field(0.002, ge=0, description="hard: the reward for spread attention")
    expectation_rate: float = Field(
        0.5, ge=0, le=1, description="hard: how often a caption uses the expected context"
    )
    baseline_decay: float = Field(0.9, ge=0, lt=1, description="hard: of the moving baseline")

    split_characters: bool | None = Field(
        None, description="one token per Chinese, Japanese or Thai character; null detects it"
    )
    min_word_count: int = Field(3, ge=1, description="rarer training words become unknown")
    max_vocabulary: int = Field(10_000, ge=3)
    max_training_words: int = Field(100, ge=1, description="longer captions are cut, and counted")
    beam_size: int = Field(5, ge=1)
    max_length: int = Field(30, ge=1, description="the most words in a predicted caption")
    length_penalty: float = Field(
        0.7, ge=0, description="beams compete on log-probability / length ** this"
    )
