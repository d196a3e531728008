"""Loading a transformers network with none of its weights missing, and without its chatter."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from vltk.data.hub_errors import wrap_hub_errors
from vltk.errors import VltkError, first_line, name_some


@contextmanager
def fetching(kind: str, name: str) -> Iterator[None]:
    """Around the first use of a hub id or a folder."""
    with wrap_hub_errors(f"The {kind} '{name}' could not be loaded"), quiet():
        yield


def load_config(name: str, revision: str = "main") -> Any:
    """Only as data: a config can otherwise name Python files, or kernels on the hub, to be run."""
    config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    config._attn_implementation = config._experts_implementation = None
    return config


def load_tokenizer(name: str, **options: object) -> Any:
    return AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)


def load_strictly(kind: Any, name: str, config: Any, revision: str = "main") -> Any:
    summary = f"The weights of '{name}' could not be loaded"
    try:
        with wrap_hub_errors(summary), quiet():
            network, report = kind.from_pretrained(
                name,
                config=config,
                revision=revision,
                dtype=torch.float32,
                trust_remote_code=False,
                output_loading_info=True,
                **without_pooler(kind),
            )
    except (UnpicklingError, SafetensorError) as error:
        raise VltkError(
            f"{summary}, as a file is damaged or unsafe: {first_line(error)}"
        ) from error
    if missing := sorted(key for key in report["missing_keys"] if "num_batches" not in key):
        raise VltkError(f"'{name}' lacks the weights {name_some(missing)}.")
    return network


def without_pooler(kind: Any) -> dict[str, object]:
    return if_accepted(kind.__init__, add_pooling_layer=False)  # it is rarely in checkpoints


def if_accepted(function: Any, **options: object) -> dict[str, object]:
    accepted = inspect.signature(function).parameters
    return {key: value for key, value in options.items() if key in accepted}


@contextmanager
def quiet() -> Iterator[None]:
    """Leaving another tower or a classifier behind is intended, and needs no report."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
