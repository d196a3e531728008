"""Train and use models that read and describe images."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from vltk.bench.leaderboard import leaderboard as leaderboard
    from vltk.bench.reproducing import reproduce as reproduce
    from vltk.data.adapters.base import Adapter as Adapter
    from vltk.data.images import load_image as load_image
    from vltk.engine.catalogue import init as init
    from vltk.engine.catalogue import list_names
    from vltk.engine.checking import check as check
    from vltk.engine.comparing import compare as compare
    from vltk.engine.demo import demo as demo
    from vltk.engine.evaluator import evaluate as evaluate
    from vltk.engine.exchange import convert as convert
    from vltk.engine.exchange import export as export
    from vltk.engine.predictor import Predictor as Predictor
    from vltk.engine.predictor import load as load
    from vltk.engine.predictor import predict as predict
    from vltk.engine.reading import ocr as ocr
    from vltk.engine.run import Run as Run
    from vltk.engine.scoring import score as score
    from vltk.engine.sharing import push as push
    from vltk.engine.submitting import submit as submit
    from vltk.engine.training import train as train
    from vltk.errors import VltkError as VltkError
    from vltk.models.base import Model as Model
    from vltk.models.base import Term as Term
    from vltk.models.config import ModelConfig as ModelConfig
    from vltk.models.processor import Processor as Processor
    from vltk.registry import DATASETS as DATASETS
    from vltk.registry import MODELS as MODELS
    from vltk.registry import OCR_ENGINES as OCR_ENGINES
    from vltk.registry import TASKS as TASKS
    from vltk.sample import Answer as Answer
    from vltk.sample import Caption as Caption
    from vltk.sample import Completion as Completion
    from vltk.sample import Detections as Detections
    from vltk.sample import Extraction as Extraction
    from vltk.sample import Failure as Failure
    from vltk.sample import Found as Found
    from vltk.sample import Prediction as Prediction
    from vltk.sample import Region as Region
    from vltk.sample import Sample as Sample
    from vltk.sample import Transcript as Transcript
    from vltk.sample import Word as Word
    from vltk.tasks.base import Task as Task

    list = list_names

# Imported on use, so that `import vltk` and the light commands never wait for torch.
_PUBLIC = {
    "bench.leaderboard": "leaderboard",
    "bench.reproducing": "reproduce",
    "data.adapters.base": "Adapter",
    "data.images": "load_image",
    "engine.catalogue": "init",
    "engine.checking": "check",
    "engine.comparing": "compare",
    "engine.demo": "demo",
    "engine.evaluator": "evaluate",
    "engine.exchange": "convert export",
    "engine.predictor": "Predictor load predict",
    "engine.reading": "ocr",
    "engine.run": "Run",
    "engine.scoring": "score",
    "engine.sharing": "push",
    "engine.submitting": "submit",
    "engine.training": "train",
    "errors": "VltkError",
    "models.base": "Model Term",
    "models.config": "ModelConfig",
    "models.processor": "Processor",
    "registry": "DATASETS MODELS OCR_ENGINES TASKS",
    "sample": "Answer Caption Completion Detections Extraction Failure Found Prediction Region "
    "Sample Transcript Word",
    "tasks.base": "Task",
}
_HOMES = {name: (module, name) for module, names in _PUBLIC.items() for name in names.split()}
_HOMES["list"] = ("engine.catalogue", "list_names")


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'vltk' has no attribute '{name}'")
    module, attribute = _HOMES[name]
    return getattr(import_module(f"vltk.{module}"), attribute)


def __dir__() -> tuple[str, ...]:
    return (*_HOMES, "__version__")
