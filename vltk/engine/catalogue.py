"""What vltk has: `list` names it, and `init` copies a recipe for editing."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from vltk.engine.recipe_files import find_recipe, read_yaml, shipped_recipes
from vltk.errors import VltkError, suggest
from vltk.files import PathLike, read_text, write_text
from vltk.output_safety import require_new_path
from vltk.registry import DATASETS, MODELS, TASKS, Tag

if TYPE_CHECKING:
    from pydantic import BaseModel

KINDS = ("models", "datasets", "tasks", "recipes")


def list_names(kind: str = "models") -> dict[str, str]:
    """The models, datasets, tasks or recipes, each name with a line about it."""
    if kind not in KINDS:
        raise VltkError(f"There is no list of '{kind}'. {suggest(kind, KINDS)}")
    if kind == "recipes":
        texts = {name: path.read_text("utf-8") for name, path in shipped_recipes().items()}
        return {name: text.partition("\n")[0].removeprefix("# ") for name, text in texts.items()}
    if kind != "models":
        entries = (DATASETS if kind == "datasets" else TASKS).entries()
        return {name: entry.summary for name, entry in entries.items()}
    lines = {}
    for name, entry in MODELS.entries().items():
        default = next((f"loads {name}.{tag}" for tag in entry.tags), "needs `vltk train` first")
        lines[name] = f"{entry.summary} ({default})".strip()
        lines.update({f"{name}.{tag}": about.summary for tag, about in entry.tags.items()})
    return lines


def init(recipe: PathLike, out: PathLike | None = None) -> str:
    """A recipe's text, with the keys that it leaves out as comments. `out` gets a copy."""
    from vltk.engine.recipe import DataConfig, TrainConfig

    path = find_recipe(recipe)
    text, content = read_text(path), read_yaml(path)
    sections: dict[str, type[BaseModel]] = {"data": DataConfig, "train": TrainConfig}
    of_tag: Mapping[str, object] = {}
    if isinstance(model := content.get("model"), dict):
        architecture, _, tag = str(model.get("name")).partition(".")
        sections["model"] = MODELS.get(architecture).Config
        of_tag = MODELS.entries()[architecture].tags.get(tag, Tag(None)).settings
    for name, kind in sections.items():
        block = re.search(rf"^{name}: *\n(?:  .*\n)+", text, re.MULTILINE)
        if block and isinstance(content[name], dict):
            others = _other_keys(kind, content[name], of_tag if name == "model" else {})
            text = text[: block.end()] + others + text[block.end() :]
    if out is not None:
        write_text(require_new_path(out), text)
    return text


def _other_keys(
    kind: type[BaseModel], given: Mapping[str, Any], defaults: Mapping[str, object]
) -> str:
    lines = []
    for key, field in kind.model_fields.items():
        if key not in given:
            setting = f"  # {key}: {json.dumps(defaults.get(key, field.default), default=str)}"
            lines.append(f"{setting:<32}  # {field.description}" if field.description else setting)
    return "".join(line + "\n" for line in lines)
