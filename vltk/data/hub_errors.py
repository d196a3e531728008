"""Conversion of Hugging Face hub, transport and file errors to one VltkError."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from vltk.errors import VltkError, first_line

_HUB_ERROR_MODULES = ("huggingface_hub", "hf_xet")


@contextmanager
def wrap_hub_errors(summary: str) -> Iterator[None]:
    """Raise `VltkError("SUMMARY: CAUSE")` if the block fails to download, upload or open a file.

    `summary` names the operation and its subject, as in "The encoder 'a/b' could not be loaded".
    """
    httpx = _import_httpx()
    try:
        yield
    except Exception as error:
        # httpx errors are not OSError, and the Xet storage client raises RuntimeError.
        is_expected = isinstance(error, OSError | ValueError | RuntimeError | httpx.HTTPError)
        if not is_expected and not _is_hub_error(error):
            raise
        raise VltkError(f"{summary}: {_format_cause(error)}") from error


def _import_httpx() -> Any:
    """Return the HTTP library of the installed hub client, which differs between its releases."""
    return import_module("huggingface_hub.utils").httpx


def _is_hub_error(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in _HUB_ERROR_MODULES


def _format_cause(error: BaseException) -> str:
    """Return the innermost hub error's message, then that of the transport error that caused it.

    transformers, timm and datasets wrap hub errors in their own, whose messages omit the cause.
    """
    httpx = _import_httpx()
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    messages = []
    if hub_errors := [link for link in chain if _is_hub_error(link)]:
        messages.append(" ".join(str(hub_errors[-1]).split()))  # line 1 has only the HTTP status
    if transport_errors := [link for link in chain if isinstance(link, httpx.RequestError)]:
        transport_error = transport_errors[0]
        messages.append(f"{type(transport_error).__name__}: {first_line(transport_error)}")
    return " ".join(messages) or first_line(error)
