"""PreSTU's settings. The defaults are those of `prestu.flan-base`."""

from typing import Literal

from pydantic import Field, PositiveInt

from vltk.models.fields.extraction import FieldsConfig


class PreSTUConfig(FieldsConfig):
    text_model: str = Field("google/flan-t5-base", description="any T5 or mT5, or byt5-pico")
    encoder: str = Field(
        "vit_base_patch16_224.augreg2_in21k_ft_in1k", description="any timm or transformers ViT"
    )
    pretrained: bool = Field(True, description="false starts both from random weights")
    image_tokens: bool = Field(True, description="false leaves only the prompt and the words")
    resolution: PositiveInt | tuple[PositiveInt, PositiveInt] = Field(
        224, description="images are squashed to this side; vit_pico_conv16 takes [width, height]"
    )
    prompts: Literal["instructions", "paper", "short"] = Field(
        "instructions", description="instructions (for Flan-T5), paper, or short (for bytes)"
    )
    max_input_tokens: int = Field(1024, ge=8, description="of text; words give way to a question")
    max_output_tokens: int = Field(256, ge=1)
    copy_words: bool = Field(True, description="a field's value is always text of the page")
    beam_size: int = Field(4, ge=1, description="1 is greedy")
    length_penalty: float = Field(0.6, ge=0, description="log-probability / length ** this ranks")
    dropout: float = Field(0.1, ge=0, lt=1, description="in the T5")

    @property
    def image_size(self) -> tuple[int, int]:
        side = self.resolution
        return (side, side) if isinstance(side, int) else side
