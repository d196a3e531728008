"""The recipe keys of ViBERTgrid."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from vltk.models.fields.extraction import ExtractionConfig

Count = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=32, le=4096)]


class ViBERTgridConfig(ExtractionConfig):
    text_encoder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="a BERT-like hub id or folder"
    )
    encoder: str = Field("resnet18.a1_in1k", description="a timm CNN")
    pretrained: bool = Field(True, description="false starts the CNN from random weights")

    text: bool = Field(True, description="false drops the text modality")
    image: bool = Field(True, description="false shows the CNN a blank page")
    cnn: bool = Field(True, description="false classifies the word vectors alone")
    joint: bool = Field(True, description="false freezes the text encoder")
    early_fusion: bool = Field(True, description="feed the BERTgrid into the CNN")
    late_fusion: bool = Field(True, description="feed each word's vector to the word head")
    fusion_stage: int = Field(3, ge=2, le=5, description="C2 to C5: strides 4 to 32")
    layout_features: bool = Field(True, description="add place and shape to the text's input")

    window: int = Field(510, ge=8, description="word pieces that the text encoder sees at once")
    window_overlap: float = Field(0.25, ge=0, lt=1)
    short_sides: list[Side] = Field([224, 256, 288], min_length=1, description="drawn in training")
    test_short_side: Side = 256
    long_side: Side = Field(576, description="at most")
    crop: bool = Field(True, description="cut the page to its text")

    fpn_size: int = Field(64, ge=8, multiple_of=8)
    roi_size: tuple[Count, Count] = Field((3, 3), description="height and width")
    head_size: int = Field(256, ge=1)
    head_norm: Literal["group", "batch"] = Field("group", description="group or batch")
    dropout: float = Field(0.1, ge=0, lt=1, description="in the text encoder and the word head")
    word_dropout: float = Field(0.1, ge=0, lt=1, description="hides training words' text")

    second_on_all_words: bool = Field(
        True, description="false trains the second classifier on field words only"
    )
    random_words: tuple[Count, Count] = Field(
        (64, 256), description="first classifier: field words and others, for each page"
    )
    hard_words: tuple[Count, Count] = Field(
        (64, 64), description="second classifier: the hardest positives and negatives"
    )
    edge_weight: float = Field(
        0.5, ge=0, description="0 drops the pointers to a value's first and last unit"
    )
    auxiliary_weight: float = Field(1.0, ge=0, description="0 drops the pixel classifiers")
    random_pixels: tuple[Count, Count, Count] = Field(
        (256, 512, 256), description="background, field words and other words"
    )
    hard_pixels: tuple[Count, Count] = Field((256, 256), description="positives and negatives")

    @property
    def largest_short_side(self) -> int:
        return max(*self.short_sides, self.test_short_side)

    @model_validator(mode="after")
    def _sees_something(self) -> ViBERTgridConfig:
        reads = self.text and (not self.cnn or self.early_fusion or self.late_fusion)
        if not reads and not (self.cnn and self.image):
            raise ValueError("with these switches the model sees neither text nor image")
        return self
