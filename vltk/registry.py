"""The registries. A name maps to "module:attribute", which is imported only on use.

A package adds to them through the entry-point group `vltk.plugins`: its module is imported, or
its function called, the first time that any registry is read.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from vltk.console import say
from vltk.errors import VltkError, first_line, suggest

if TYPE_CHECKING:
    from vltk.data.adapters.base import Adapter
    from vltk.data.ocr.base import Engine
    from vltk.models.base import Model
    from vltk.tasks.base import Task


@dataclass(frozen=True)
class Tag:
    """What `architecture.tag` names: trained weights, or settings to build a new model from."""

    source: Path | str | None  # a model folder or a hub id; None builds from `settings`
    summary: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)
    tasks: tuple[str, ...] = ()  # what a model built from `settings` can do untrained


@dataclass(frozen=True)
class Entry:
    target: str | type
    summary: str
    tags: Mapping[str, Tag] = field(default_factory=dict)  # the first is the default
    recipe: str | None = None  # the one to recommend for a model that needs training
    upgrades: Mapping[tuple[str, str], str] = field(default_factory=dict)  # from a task to another
    priority: int = 0  # of the adapters that recognise a path, the highest reads it


class Registry[Kind]:
    def __init__(self, noun: str) -> None:
        self.noun = noun
        self._entries: dict[str, Entry] = {}

    def register(
        self,
        name: str,
        target: str | type,
        summary: str = "",
        tags: Mapping[str, Tag] = {},
        recipe: str | None = None,
        upgrades: Mapping[tuple[str, str], str] = {},
        priority: int = 0,
    ) -> None:
        entry = Entry(target, summary, tags, recipe, upgrades, priority)
        if self._entries.setdefault(name, entry) != entry:
            raise VltkError(f"A {self.noun} named '{name}' is already registered.")

    def entries(self) -> Mapping[str, Entry]:
        _load_plugins()
        return self._entries

    def get(self, name: str) -> type[Kind]:
        if name not in self.entries():
            raise VltkError(f"There is no {self.noun} '{name}'. {suggest(name, self._entries)}")
        target = self._entries[name].target
        return cast(type[Kind], resolve_name(target) if isinstance(target, str) else target)


@cache
def _load_plugins() -> None:
    from importlib.metadata import entry_points

    for plugin in entry_points(group="vltk.plugins"):
        try:
            if callable(register := plugin.load()):
                register()
        except Exception as error:  # one broken package must not take the others down
            say(f"The plug-in '{plugin.name}' failed to load: {first_line(error)}")


MODELS: Registry[Model] = Registry("model")
DATASETS: Registry[Adapter] = Registry("data set")
TASKS: Registry[Task] = Registry("task")
OCR_ENGINES: Registry[Engine] = Registry("OCR engine")

EXPORTERS = {
    "onnx": "vltk.models.onnx:export_onnx",
    "mmocr": "vltk.models.oclip.exchange:export_mmocr",
}
IMPORTER = "vltk.models.oclip.exchange:import_checkpoint"
SPOTTER_AS_OCR = "vltk.engine.spotter_ocr:engine_for"


def settled_engine(name: str) -> str:
    """A registered OCR engine's name as it is, and a spotter's folder as an absolute path."""
    folder = Path(name).expanduser()
    return name if name in OCR_ENGINES.entries() or not folder.is_dir() else str(folder.resolve())


DEFAULT_OCR, DEFAULT_LANGUAGE = "rapidocr", "en"
OCR_ENGINES.register(DEFAULT_OCR, "vltk.data.ocr.rapid:RapidOcr", "PaddleOCR's models, on the CPU")

TASKS.register("caption", "vltk.tasks.caption:Captioning", "image to sentence")
TASKS.register("kie", "vltk.tasks.kie:KeyInformation", "page to named fields")
TASKS.register("vqa", "vltk.tasks.vqa:QuestionAnswering", "image and question to answer")
TASKS.register(
    "splitocr", "vltk.tasks.splitocr:SplitOcr", "pre-training: image and first words to the rest"
)
TASKS.register("detection", "vltk.tasks.detection:Detection", "image to polygons of text")
TASKS.register("spotting", "vltk.tasks.detection:Spotting", "image to polygons with their text")
TASKS.register(
    "masked-chars",
    "vltk.tasks.masked_chars:MaskedCharacters",
    "pre-training: image and masked words to the hidden characters",
)
TASKS.register("ocr", "vltk.tasks.splitocr:PlainOcr", "pre-training: image to all its words")

MODELS.register(
    "sat",
    "vltk.models.sat.model:ShowAttendTell",
    "Show, Attend and Tell: an LSTM that attends over an image encoder",
    tags={
        "coco": Tag(Path(__file__).parent / "weights" / "sat.coco", "captions everyday photos"),
        "flickr8k": Tag(
            Path(__file__).parent / "weights" / "sat.flickr8k", "captions people and dogs outdoors"
        ),
    },
)
MODELS.register(
    "vibertgrid",
    "vltk.models.vibertgrid.model:ViBERTgrid",
    "ViBERTgrid: fields from a page's words, layout and pixels",
    recipe="vibertgrid-table",
)
MODELS.register(
    "prestu",
    "vltk.models.prestu.model:PreSTU",
    "PreSTU: a ViT and a T5 for questions, captions and fields",
    tags={
        "flan-base": Tag(
            None, "answers and finds fields untrained, from OCR words", {}, ("vqa", "kie")
        ),
        "flan-small": Tag(
            None,
            "the same, a third of the size and less often right",
            {
                "text_model": "google/flan-t5-small",
                "encoder": "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
            },
            ("vqa", "kie"),
        ),
        "mt5-base": Tag(
            None,
            "the paper's model; needs `vltk train` first",
            {
                "text_model": "google/mt5-base",
                "resolution": 640,
                "prompts": "paper",
                "copy_words": False,
            },
        ),
        "pico": Tag(
            None,
            "1.2 million random weights, for pre-training on a CPU; needs `vltk train` first",
            {
                "text_model": "byt5-pico",
                "encoder": "vit_pico_conv16",
                "pretrained": False,
                "prompts": "short",
                "copy_words": False,
                "dropout": 0.0,
                "beam_size": 1,
            },
        ),
    },
    recipe="prestu-own-cpu",
)
MODELS.register(
    "oclip",
    "vltk.models.oclip.model:Oclip",
    "oCLIP: pre-training from words alone, and a text detector and spotter",
    recipe="oclip-totaltext-cpu",
    upgrades={("detection", "spotting"): "oclip-totaltext-spotting-cpu"},
)

for _name, _target, _summary in [
    ("jsonl", "adapters.jsonl:JsonLines", "vltk's own JSON Lines, for any task"),
    ("flickr8k", "adapters.flickr:Flickr8k", "captions: the original or Kaggle layout"),
    ("flickr30k", "adapters.flickr:Flickr30k", "captions: the original or Kaggle layout"),
    ("coco", "adapters.coco:Coco", "captions: COCO's annotation files"),
    ("karpathy", "adapters.karpathy:Karpathy", "captions: Karpathy's splits of COCO or Flickr"),
    ("shapes", "synthetic.shapes:Shapes", "captions: generated scenes, no download"),
    ("scenes", "synthetic.scenes:Scenes", "words, questions, captions: generated, no download"),
    ("textvqa", "adapters.textvqa:TextVqa", "questions: TextVQA, with Rosetta's OCR"),
    ("textcaps", "adapters.textvqa:TextCaps", "captions: TextCaps, with Rosetta's OCR"),
    ("vqav2", "adapters.vqav2:VqaV2", "questions: VQAv2 in the hub's schema"),
    ("stvqa", "adapters.stvqa:StVqa", "questions: ST-VQA"),
    ("vizwiz", "adapters.vizwiz:VizWiz", "questions: VizWiz-VQA"),
    ("webdataset", "adapters.shards:WebDataset", "pre-training: .tar shards, as of CC3M and CC12M"),
    ("images", "adapters.images:Images", "pre-training: any folder of images, read by OCR"),
    ("icdar2015", "adapters.icdar:Icdar2015", "scene text: ICDAR 2015, or its gt.zip"),
    ("totaltext", "adapters.totaltext:TotalText", "scene text: Total-Text's curved words"),
    ("ctw1500", "adapters.ctw1500:Ctw1500", "scene text: CTW1500's curved lines"),
    ("ppocrlabel", "adapters.ppocrlabel:PpocrLabel", "words, fields: PaddleOCR's Label.txt"),
    ("synthtext", "adapters.synthtext:SynthText", "scene text: SynthText"),
    ("lsvt", "adapters.lsvt:Lsvt", "scene text: LSVT's fully labelled images"),
    ("lsvt-weak", "adapters.lsvt:LsvtWeak", "scene text: LSVT's words without positions"),
    ("label-studio", "adapters.label_studio:LabelStudio", "any task: Label Studio's JSON export"),
    ("sroie", "adapters.sroie:Sroie", "fields: SROIE's receipts"),
    ("funsd", "adapters.funsd:Funsd", "fields: FUNSD's forms"),
    ("cord", "adapters.cord:Cord", "fields: CORD's receipts"),
]:
    DATASETS.register(_name, f"vltk.data.{_target}", _summary)
DATASETS.register(
    "table",
    "vltk.data.adapters.table:Table",
    "any task: CSV, spreadsheets, JSON, Parquet, Hugging Face",
    priority=-1,  # many specific formats are also valid tables
)
