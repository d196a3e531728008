"""From the pre-training network's outputs to predictions."""

from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor

from vltk.models.oclip.alphabet import SPECIALS
from vltk.models.oclip.pretraining import Outputs
from vltk.models.oclip.processor import Learned
from vltk.sample import Completion, Filled
from vltk.tasks.masked_chars import MASK


def completions(
    outputs: Outputs, images: Sequence[list[str]], learned: Learned, with_vectors: bool
) -> Iterator[Completion]:
    """`images` holds each one's masked words."""

    def as_map(weights: Tensor) -> Any:
        return weights.float().view(learned.grid).cpu().numpy()

    first = 0
    for at, texts in enumerate(images):
        made = Completion(words=[], attention=[("(image)", as_map(outputs.image_attention[at]))])
        if not texts:
            made.note = "It has no words to mask. Give a samples file, such as `vltk ocr` writes."
        if with_vectors:
            made.image_vector = _rounded(outputs.images[at])
            made.text_vector = _rounded(outputs.texts[at]) if texts else None
        if outputs.logits is not None and outputs.word_attention is not None:
            for row, text in enumerate(texts, first):
                chance, best = outputs.logits[row, SPECIALS:].softmax(0).max(0)
                character, score = learned.characters[int(best)], round(float(chance), 4)
                made.words.append(Filled(masked=text, character=character, score=score))
                title = text.replace(MASK, f"[{character}]")
                made.attention.append((title, as_map(outputs.word_attention[row])))
        first += len(texts)
        yield made


def _rounded(vector: Tensor) -> list[float]:
    return [round(each, 4) for each in vector.tolist()]
