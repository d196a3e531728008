"""The caption metrics as Hugging Face `evaluate` modules. Only loading one imports `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import evaluate

_BLEU = ("bleu1", "bleu2", "bleu3", "bleu4")
SCORES_OF_MODULE = {
    "cider": ("cider",),
    "bleu": _BLEU,
    "rouge_l": ("rouge_l",),
    "meteor": ("meteor",),
    "captions": ("cider", *_BLEU, "rouge_l"),
}

# For `evaluate.load(SCRIPT, name)`.
SCRIPT = str(Path(__file__).with_name("evaluate_script.py"))


def load(name: str, **options: Any) -> evaluate.Metric:
    """The module called `name`. Options, such as `num_process`, go to `evaluate.Metric`."""
    from vltk.metrics.evaluate_script import CaptionMetric

    # Several processes must meet in cache files. One alone needs neither files nor their locks.
    options.setdefault("keep_in_memory", options.get("num_process", 1) == 1)
    return CaptionMetric(config_name=name, **options)
