"""From a recipe as it is written to one with every key checked and every default filled in."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vltk.console import say
from vltk.data.hf_objects import replace_hf_datasets
from vltk.engine.recipe import DataConfig, Recipe, TrainConfig
from vltk.engine.recipe_files import apply_overrides, find_recipe, flatten, read_yaml
from vltk.errors import VltkError, suggest
from vltk.files import PathLike
from vltk.models.config import OcrSettings, OptimizerConfig, Settings
from vltk.models.encoders.base import read_spec
from vltk.models.locate import locate, locate_trained, read_manifest
from vltk.registry import DATASETS, MODELS, TASKS
from vltk.sample import parse

if TYPE_CHECKING:
    from vltk.models.base import Model

_DEFAULT_EPOCHS = 10
_NETWORK_KEYS = ("encoder", "text_encoder", "text_model")  # a saved model brings its own


def resolve_given(recipe: PathLike | Mapping[str, Any], overrides: Mapping[str, Any]) -> Recipe:
    """From a YAML file, a shipped name or a dict."""
    recipe, overrides = replace_hf_datasets(recipe), replace_hf_datasets(overrides)
    if isinstance(recipe, Mapping):
        return resolve(apply_overrides(recipe, overrides), "The recipe")
    return resolve(apply_overrides(read_yaml(find_recipe(recipe)), overrides), os.fspath(recipe))


def resolve(content: Mapping[str, Any], source: str) -> Recipe:
    """Check a recipe whose overrides are applied. `source` names it in messages."""
    try:
        return _resolve(dict(content))
    except VltkError as error:
        raise VltkError(f"{source}: {error}") from None


def resolve_stage(recipe: Recipe, number: int, init: str | None) -> Recipe:
    """The recipe under a stage's overrides, starting from `init`, in a folder of the run's."""
    output = recipe.output and recipe.output / "stages" / str(number + 1)
    own = {"stages": None, "output": output, "model.init": init}
    own |= {"model.backbone": None} if init else {}
    changes = flatten((recipe.stages or [])[number]) | own
    if changes.get("task", recipe.task) != recipe.task:
        changes.setdefault("train.metric", None)
    return resolve(apply_overrides(recipe.to_dict(), changes), f"stages.{number}")


def _resolve(content: dict[str, Any]) -> Recipe:
    _check_keys(Recipe, content, "")
    entries = content.get("data")
    if isinstance(entries, list):
        data = [_section(DataConfig, entry, f"data.{i}.") for i, entry in enumerate(entries)]
    else:
        data = [_section(DataConfig, entries, "data.")]
    train = _mapping(content.get("train"), "train.")
    optimizers = _mapping(train.pop("optimizers", None), "train.optimizers.")
    if str(train.get("precision")).lower() in ("fp16", "float16", "half", "16"):
        raise VltkError(
            "train.precision: fp16 is refused, as T5 overflows in it. Use bf16 or fp32."
        )
    settings = _section(TrainConfig, train, "train.")

    model = _model_keys(_mapping(content.get("model"), "model."))
    kind = MODELS.get(model["name"])
    if model.get("backbone") and "encoder" in kind.Config.model_fields:
        used = read_spec(locate_trained(model["backbone"])).name
        if model.get("encoder", used) != used:
            say(f"model.backbone holds a {used}, which replaces the encoder {model['encoder']}.")
        model["encoder"] = used
    if model.get("init"):
        _inherit_ocr_settings(data, read_manifest(locate_trained(model["init"])).ocr)
    settings.optimizers = _optimizers(kind, optimizers, settings.lr)
    if settings.epochs is None and settings.max_steps is None:
        settings.epochs = _DEFAULT_EPOCHS
    sections = {"model": _section(kind.Config, model, "model."), "data": data, "train": settings}
    recipe = _section(Recipe, content | sections, "")
    _check_tasks(recipe, kind)
    return recipe


def _inherit_ocr_settings(data_configs: list[DataConfig], saved_settings: OcrSettings) -> None:
    """Apply the OCR settings of `model.init` to the keys that `data_configs` leave unset."""
    engine_path = Path(saved_settings.engine)
    is_spotter_missing = engine_path.is_absolute() and not engine_path.is_dir()
    for config in data_configs:
        if "language" not in config.model_fields_set:
            config.language = saved_settings.language
        if "ocr" in config.model_fields_set:
            continue
        if is_spotter_missing:
            say(f"The spotter of model.init, {engine_path}, does not exist: data.ocr={config.ocr}.")
        else:
            config.ocr = saved_settings.engine


def _model_keys(given: dict[str, Any]) -> dict[str, Any]:
    """With `init`, the saved model's settings stand where the recipe is silent."""
    if given.get("init") and given.get("backbone"):
        raise VltkError("Give model.init or model.backbone, not both.")
    architecture, _, tag = str(given.get("name") or "").partition(".")
    settings: Mapping[str, object] = {}
    if tag:
        _, folder, about = locate(given["name"])
        given = ({"init": given["name"]} if folder else {}) | given | {"name": architecture}
        settings = about.settings
    for key in ("init", "backbone"):
        if given.get(key):
            locate_trained(given[key])
            folder = Path(given[key]).expanduser()
            is_path = folder.is_dir() and str(given[key]).partition(".")[0] not in MODELS.entries()
            given[key] = str(folder.resolve() if is_path else given[key])
    if not given.get("init"):
        if not architecture:
            raise VltkError(f"'model.name' is missing. {suggest('', MODELS.entries())}")
        return {**settings, **given, "name": architecture}
    saved = read_manifest(locate_trained(given["init"])).model
    if architecture not in ("", saved["name"]):
        raise VltkError(f"model.init holds a '{saved['name']}' model, not a '{architecture}' one.")
    for key in (key for key in _NETWORK_KEYS if key in saved and key in given):
        if not f"{saved[key]}.".startswith(f"{given[key]}."):  # timm's tag may be left out
            say(f"model.init holds a {saved[key]}, which replaces the {key} {given.pop(key)}.")
    return saved | given


def _optimizers(
    kind: type[Model], given: Mapping[str, Any], lr: float | None
) -> dict[str, OptimizerConfig]:
    defaults = kind.default_optimizers
    for name in given.keys() - defaults.keys():
        raise VltkError(f"Unknown key 'train.optimizers.{name}'. {suggest(str(name), defaults)}")
    optimizers = {}
    for name, default in defaults.items():
        prefix = f"train.optimizers.{name}."
        keys = default.model_dump() | _mapping(given.get(name), prefix)
        optimizers[name] = _section(OptimizerConfig, keys, prefix)
    if lr is not None:
        next(iter(optimizers.values())).lr = lr
    return optimizers


def _check_tasks(recipe: Recipe, kind: type[Model]) -> None:
    task = TASKS.get(recipe.task)()
    for data in recipe.data:
        name = data.task or recipe.task
        TASKS.get(name)().choose_protocol(data.protocol)
        if name not in kind.tasks:
            raise VltkError(f"'{recipe.model.name}' does {', '.join(kind.tasks)}, not {name}.")
        if recipe.train.accumulate > 1 and recipe.model.compares_samples(name):
            raise VltkError(
                f"train.accumulate: the loss of {name} sets each sample against its whole batch, "
                "and pieces would have fewer negatives. Lower train.batch_size, or add processes."
            )
        if data.name is not None:
            DATASETS.get(data.name)
    if recipe.data[0].task not in (None, recipe.task):
        raise VltkError("The first data set is the one scored, so it must have the recipe's task.")
    metrics = [each for each in task.metrics if each not in recipe.model.unlearned_metrics()]
    metric = recipe.train.metric = recipe.train.metric or metrics[0]
    if metric not in metrics:
        raise VltkError(f"train.metric: there is no '{metric}'. {suggest(metric, metrics)}")


def _mapping(value: object, prefix: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise VltkError(f"'{prefix[:-1]}' must hold keys and values, not {value!r:.60}.")
    return dict(value or {})


def _check_keys(kind: type[Settings], given: Mapping[str, Any], prefix: str) -> None:
    for key in given:
        if key not in kind.model_fields:
            homes: dict[str, type[Settings]] = {
                "train.": TrainConfig,
                "data.": DataConfig,
                "": Recipe,
            }
            elsewhere = [home + key for home, other in homes.items() if key in other.model_fields]
            near = suggest(str(key), kind.model_fields, prefix=prefix)
            near += "" if prefix else f" A model's own key is written model.{key}."
            hint = f"Did you mean '{elsewhere[0]}'?" if elsewhere else near
            raise VltkError(f"Unknown key '{prefix}{key}'. {hint}")


def _section[Section: Settings](kind: type[Section], value: object, prefix: str) -> Section:
    given = _mapping(value, prefix)
    _check_keys(kind, given, prefix)
    return parse(kind, given, prefix=prefix)
