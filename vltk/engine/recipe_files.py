"""Finding and reading a recipe's YAML, and applying `key=value` overrides to it."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from vltk.console import say
from vltk.errors import VltkError, first_line, suggest
from vltk.files import PathLike, read_text, shipped_folder
from vltk.registry import MODELS

_MOST_BYTES, _MOST_VALUES, _DEEPEST = 1 << 20, 10_000, 20


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """With aliases written out, a few lines can hold a billion values, or hold themselves."""
        waiting = [(node, 1)]
        for _ in range(_MOST_VALUES):
            if not waiting:
                return super().construct_document(node)
            each, depth = waiting.pop()
            if depth > _DEEPEST:
                break
            if isinstance(each, yaml.MappingNode):
                waiting += [(part, depth + 1) for pair in each.value for part in pair]
            elif isinstance(each, yaml.SequenceNode):
                waiting += [(part, depth + 1) for part in each.value]
        raise RecursionError

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:  # YAML would keep the last and say nothing
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def shipped_recipes() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in shipped_folder("recipes").glob("*.yaml")))


def find_recipe(recipe: PathLike) -> Path:
    path, shipped = Path(recipe).expanduser(), shipped_recipes()
    if path.is_file():
        return path
    if str(recipe) in shipped:
        return shipped[str(recipe)]
    raise VltkError(f"'{recipe}' is not a file or a shipped recipe. {suggest(path.stem, shipped)}")


def read_yaml(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        raise VltkError(f"{path} is over 1 MB, which no recipe is. Data goes in data.root=PATH.")
    try:
        content = yaml.load(read_text(path, encoding="UTF-8"), _Loader)
    except RecursionError:
        raise VltkError(
            f"{path} is nested over {_DEEPEST} deep, or holds over {_MOST_VALUES:,} values."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise VltkError(f"{path}{line}: broken YAML ({error.problem}).") from None
    except (yaml.YAMLError, ValueError) as error:
        raise VltkError(f"{path}: broken YAML ({first_line(error)}).") from None
    if not isinstance(content, dict):
        raise VltkError(f"{path} is not a recipe. `vltk init quickstart` prints one.")
    return content


def to_yaml(content: object) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """Plain values stay text until their key's type reads them, so a folder may be named 007."""
    overrides = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not key or not equals:
            example = f"data.root={argument}" if Path(argument).exists() else "train.epochs=2"
            raise VltkError(f"'{argument}' is not an override. Write key=value, as {example}.")
        overrides[key] = text
        if text in ("null", "") or text.startswith(("[", "{")):
            with suppress(yaml.YAMLError, RecursionError):
                overrides[key] = yaml.load(text, _Loader)
    return overrides


def apply_overrides(recipe: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    content, changes = copy.deepcopy(dict(recipe)), flatten(overrides)
    for section in ("model", "data"):
        if isinstance(content.get(section), str):
            content[section] = {"name": content[section]}
        if isinstance(changes.get(section), str):
            raise VltkError(f"'{section}' is a section. Set {section}.name or another of its keys.")
    if "model.name" in changes:
        _drop_old_model(content, changes["model.name"])
    for key, value in changes.items():
        _set(content, key, value)
    return content


def flatten(content: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in content.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _drop_old_model(content: dict[str, Any], new_name: object) -> None:
    old, train = content.get("model"), content.get("train")
    if not isinstance(old, dict) or old.get("name") == new_name:
        return
    content["model"] = {}
    architecture = str(new_name).partition(".")[0]
    if old.get("date_order") and "date_order" in MODELS.get(architecture).Config.model_fields:
        content["model"]["date_order"] = old["date_order"]  # it describes the data
    dropped = [f"model.{key}" for key in old if key not in ("name", *content["model"])]
    for key in ("lr", "optimizers"):
        if isinstance(train, dict) and train.pop(key, None) is not None:
            dropped.append(f"train.{key}")
    if content.pop("stages", None):
        dropped.append("stages")
    if dropped:
        say(f"model.name changed, so these take the new model's defaults: {', '.join(dropped)}.")


def _set(content: dict[str, Any], dotted: str, value: object) -> None:
    node: Any = content
    *parents, last = dotted.split(".")
    for depth, part in enumerate([*parents, last]):
        if isinstance(node, list) and part.isdecimal() and int(part) < len(node):
            key: int | str = int(part)
        elif isinstance(node, dict):
            key = part
            node[key] = {} if node.get(key) is None else node[key]
        else:
            holder = ".".join(parents[:depth])
            hint = f" It is a list: write {holder}.0.{last}." if isinstance(node, list) else ""
            raise VltkError(f"{dotted} cannot be set: '{holder}' has no '{part}'.{hint}")
        if depth == len(parents):
            node[key] = value
        node = node[key]
