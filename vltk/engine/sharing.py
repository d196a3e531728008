"""`vltk push`: a saved model on the Hugging Face hub, with a card."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from vltk.console import say
from vltk.data.hub_errors import wrap_hub_errors
from vltk.engine.recipe_files import read_yaml
from vltk.errors import VltkError, name_some
from vltk.files import PathLike, read_json
from vltk.models.locate import FORMAT_VERSION, HUB_ID, locate_trained, read_manifest
from vltk.models.model_files import is_model_file, list_files, require_readable_files
from vltk.registry import MODELS
from vltk.report.tables import as_markdown, move_metric_first, side_by_side

_CARD = "README.md"


def push(model: PathLike, hub_id: str, *, public: bool = False) -> str:
    """Upload the directory of `model`, without the rest of its run, and return the URL.

    Raises VltkError, before any upload, if `hub_id` exists with a visibility other than `public`.
    """
    if not re.fullmatch(HUB_ID, hub_id):
        raise VltkError(f"'{hub_id}' is not a hub id. Write OWNER/NAME.")
    model_directory = locate_trained(model)
    require_readable_files(model_directory)
    card = model_card(model_directory, hub_id)
    with TemporaryDirectory() as temp_directory:
        files = _collect_files(model_directory, Path(temp_directory, "model"))
        url = _upload_files({_CARD: card.encode(), **files}, hub_id, public=public)
    visibility = "public" if public else "private"
    say(f'Pushed to a {visibility} repository. Load it with vltk.load("{hub_id}").')
    return url


def _collect_files(model_directory: Path, upgrade_directory: Path) -> dict[str, Path]:
    """Return the files to upload. An older format is first converted in `upgrade_directory`."""
    files = list_files(model_directory)
    format_version = read_manifest(model_directory).format_version
    if format_version == FORMAT_VERSION:
        return files
    from vltk.models.saving import upgrade_model  # imports torch

    say(
        f"Converting a copy from format version {format_version} to {FORMAT_VERSION}, which has no "
        "local paths or hashes of training values. An extractor's spacing and scores may change."
    )
    upgrade_model(model_directory, upgrade_directory)
    documentation = {name: path for name, path in files.items() if not is_model_file(name)}
    return documentation | list_files(upgrade_directory)


def _upload_files(files: Mapping[str, Path | bytes], hub_id: str, *, public: bool) -> str:
    """Replace the model files of the repository `hub_id` in one commit, and return its URL."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    hub = HfApi()
    with wrap_hub_errors(
        f"{hub_id} could not be pushed (it needs `hf auth login`, with write access)"
    ):
        url = hub.create_repo(hub_id, private=not public, exist_ok=True)
        repository = hub.model_info(hub_id)
        if not public and not repository.private:
            raise VltkError(f"{hub_id} exists, and is public. To publish there, add --public.")
        if public and repository.private:
            raise VltkError(
                f"{hub_id} exists, and is private, so nothing was pushed. Omit --public, or make "
                f"it public at {url}/settings, which also publishes all its earlier commits."
            )
        remote_names = [sibling.rfilename for sibling in repository.siblings or ()]
        stale_names = [name for name in remote_names if name not in files and is_model_file(name)]
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationDelete(name) for name in stale_names),
            *(CommitOperationAdd(name, content) for name, content in files.items()),
        ]
        hub.create_commit(hub_id, operations, commit_message="Upload a vltk model")
    if stale_names:
        say(f"Deleted from {hub_id}, as this model has no such files: {name_some(stale_names)}.")
    return str(url)


def model_card(folder: Path, hub_id: str) -> str:
    manifest = read_manifest(folder)
    name = manifest.model["name"]
    question = ', question="What does the sign say?"' * (manifest.tasks[:1] == ["vqa"])
    parts = [
        f"---\nlibrary_name: vltk\ntags: [{', '.join(['vltk', name, *manifest.tasks])}]\n---",
        f"# {hub_id.partition('/')[2]}",
        f"{MODELS.entries()[name].summary}. Tasks: {', '.join(manifest.tasks) or 'a backbone'}.",
        f'```python\nimport vltk\n\nvltk.load("{hub_id}").predict("image.jpg"{question})\n```',
        "Install vltk from its repository: the name on PyPI is another project's.",
        *_results(folder),
        "Its metadata holds field names and a captioner's vocabulary, and no field value.",
    ]
    return "\n\n".join(parts) + "\n"


def _results(folder: Path) -> Iterator[str]:
    """From the run around the folder, if there is one. No path goes on the card."""
    if folder.name != "model" or not (folder.parent / "metrics.json").exists():
        return
    metrics, info = (read_json(folder.parent / name) for name in ("metrics.json", "run.json"))
    recipe_path = folder.parent / "recipe.yaml"
    if recipe_path.is_file():
        metric = read_yaml(recipe_path).get("train", {}).get("metric")
        metrics = {split: move_metric_first(scores, metric) for split, scores in metrics.items()}
    shown = {
        split: {key: value for key, value in scores.items() if not _has_path_separator(value)}
        for split, scores in metrics.items()
    }
    yield "## Scores"
    yield as_markdown(side_by_side(shown))
    yield f"Trained for {info['steps']:,} steps, on {info['processor']} in {info['precision']}."
    yield from (note for note in info["notes"] if not _has_path_separator(note))
    if read_manifest(folder).format_version < FORMAT_VERSION:
        yield f"These scores were measured before conversion to format version {FORMAT_VERSION}."


def _has_path_separator(value: object) -> bool:
    return "/" in str(value) or "\\" in str(value)
