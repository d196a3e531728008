"""A model's one-pass network as an ONNX file, which is checked before it is kept."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from vltk.errors import VltkError, first_line
from vltk.files import atomic
from vltk.models.base import Model, OnePass
from vltk.models.saving import load_model

_TOLERANCE = 2e-3  # of an output's largest value; cached features are rounded to half precision


class _Exported(nn.Module):
    def __init__(self, model: Model, network: OnePass) -> None:
        super().__init__()
        self.model, self.run = model, network.run

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.run(*inputs))


def export_onnx(model_folder: Path, out: Path) -> None:
    if not find_spec("onnxscript"):
        raise VltkError("ONNX needs an extra. In vltk's folder: pip install '.[onnx]'")
    from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

    model = load_model(model_folder).requires_grad_(False)
    network = model.one_pass()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        try:
            program = torch.onnx.export(
                _Exported(model, network).eval(),
                tuple(network.inputs.values()),
                input_names=list(network.inputs),
                output_names=network.outputs,
                dynamic_shapes=(tuple(_free(network, name) for name in network.inputs),),
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = first_line(error.__cause__ or error)
            raise VltkError(f"This network cannot be written as ONNX: {cause}") from error
    assert program is not None
    program.model.metadata_props.update(network.about)
    ClearMetadataAndDocStringPass()(
        program.model
    )  # stack traces hold local paths, in subgraphs too
    with atomic(out) as draft:
        draft.write_bytes(program.model_proto.SerializeToString())
        _check(draft, network)


def _free(network: OnePass, name: str) -> dict[int, object]:
    return dict.fromkeys(network.free_axes[name], torch.export.Dim.AUTO)


def _check(file: Path, network: OnePass) -> None:
    from onnxruntime import InferenceSession

    session = InferenceSession(file, providers=["CPUExecutionProvider"])
    given = {each.name: network.inputs[each.name].numpy() for each in session.get_inputs()}
    wanted = network.run(*network.inputs.values())
    for name, found, right in zip(network.outputs, session.run(None, given), wanted, strict=True):
        if not (torch.from_numpy(found) - right).abs().max() <= _TOLERANCE * right.abs().max():
            raise VltkError(f"The ONNX network's '{name}' is not the model's, so it was not kept.")
