"""The `PROTOCOL-lexicon` protocols of spotting, which follow AdelaiDet's evaluator."""

from collections.abc import Sequence

from vltk.data.lexicon import Lexicon
from vltk.errors import VltkError
from vltk.sample import Detections, Prediction

_PROTOCOL_SUFFIX = "-lexicon"


def get_base_protocol(task_name: str, protocol: str | None, lexicon: Lexicon | None) -> str | None:
    """Return `protocol` without its "-lexicon" suffix, after validating it against `lexicon`."""
    if lexicon and task_name != "spotting":
        raise VltkError(f"A lexicon serves spotting, and the task is {task_name}.")
    if protocol is None or not protocol.endswith(_PROTOCOL_SUFFIX):
        return protocol
    if not lexicon:
        raise VltkError(f"The protocol '{protocol}' requires --lexicon FILE (lexicon= in Python).")
    return protocol.removesuffix(_PROTOCOL_SUFFIX)


def describe_lexicon_protocol(base_protocol: str, lexicon: Lexicon) -> dict[str, str]:
    return {"protocol": base_protocol + _PROTOCOL_SUFFIX, "lexicon": f"{len(lexicon)} entries"}


def apply_lexicon(
    predictions: Sequence[Prediction | None], lexicon: Lexicon
) -> list[Prediction | None]:
    """Replace each word's text by its lexicon entry, and drop the words that have no entry."""
    corrected: list[Prediction | None] = []
    for prediction in predictions:
        if isinstance(prediction, Detections):
            words = []
            for word in prediction.words:
                if word.text is None:  # a detector's output, which the task refuses
                    words.append(word)
                elif entry := lexicon.find_scoring_entry(word.text):
                    words.append(word.model_copy(update={"text": entry}))
            prediction = prediction.model_copy(update={"words": words})
        corrected.append(prediction)
    return corrected
