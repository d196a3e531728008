"""Selection of the files that make up a saved model, and checks of their permissions."""

import re
import shutil
from pathlib import Path, PurePosixPath

from vltk.errors import VltkError

_SYSTEM_NAME = re.compile(r"\..*|thumbs\.db|desktop\.ini|__macosx|icon\r|.*~", re.IGNORECASE)
_DOCUMENTATION_NAME = re.compile(
    r"(readme|licen[cs]e|notice)(\.txt|\.rst)?|.*\.(md|pdf|png|jpe?g|gif|svg|webp)", re.IGNORECASE
)


def is_system_file(relative_path: str) -> bool:
    """Return whether `relative_path` is hidden, a backup, or a file manager's metadata."""
    return any(_SYSTEM_NAME.fullmatch(part) for part in PurePosixPath(relative_path).parts)


def is_model_file(relative_path: str) -> bool:
    """Return whether `relative_path`, within a model directory, can affect predictions."""
    is_documentation = _DOCUMENTATION_NAME.fullmatch(PurePosixPath(relative_path).name)
    return not is_documentation and not is_system_file(relative_path)


def list_files(model_directory: Path) -> dict[str, Path]:
    """Return all but system files, sorted by their POSIX path relative to `model_directory`."""

    def raise_error(error: OSError) -> None:
        raise VltkError(_format_read_error(error)) from error

    paths = {}
    for parent, directory_names, file_names in model_directory.walk(
        on_error=raise_error, follow_symlinks=True
    ):
        directory_names[:] = [name for name in directory_names if not is_system_file(name)]
        for path in (parent / name for name in file_names if not is_system_file(name)):
            paths[path.relative_to(model_directory).as_posix()] = path
    return dict(sorted(paths.items()))


def list_model_files(model_directory: Path) -> dict[str, Path]:
    """Return the entries of `list_files` that can affect predictions."""
    return {name: path for name, path in list_files(model_directory).items() if is_model_file(name)}


def require_readable_files(model_directory: Path) -> None:
    """Raise VltkError for an unreadable model file, which safetensors would report as missing."""
    for path in list_model_files(model_directory).values():
        try:
            path.open("rb").close()
        except OSError as error:
            raise VltkError(_format_read_error(error)) from error


def copy_file_mode(reference_path: Path, model_directory: Path) -> None:
    """Give each model file the mode of `reference_path`: safetensors ignores the umask."""
    mode = reference_path.stat().st_mode
    for path in list_model_files(model_directory).values():
        if path.stat().st_mode != mode:  # file systems without modes may refuse chmod
            shutil.copymode(reference_path, path)


def _format_read_error(error: OSError) -> str:
    message = f"{error.filename} cannot be read: {error.strerror}."
    if isinstance(error, PermissionError):
        return f"{message} Its owner can grant access with `chmod -R a+rX` on the model directory."
    return message
