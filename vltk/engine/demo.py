"""`vltk demo`: a page on this machine alone, where an image is dropped in and its result shown."""

import os
from importlib.util import find_spec
from typing import Any

from PIL import Image

from vltk.console import say
from vltk.engine.predictor import Predictor, load
from vltk.errors import VltkError
from vltk.files import PathLike
from vltk.registry import TASKS
from vltk.sample import Sample, Word

_ASKED = {
    "vqa": "Question",
    "kie": "Fields, between commas",
    "masked-chars": "Words in the image, between spaces",
}
_LONGEST_SIDE = 2400  # of a drawing


def demo(model: PathLike, *, port: int | None = None, block: bool = True) -> str:
    """Serve a model on 127.0.0.1, with no sharing and no telemetry. Returns the page's address."""
    if not find_spec("gradio"):
        raise VltkError("The demo needs an extra. In vltk's folder: pip install '.[demo]'")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # it is read on import
    import gradio

    predictor = load(model)
    predictor.choose_task(next(iter(predictor.tasks), None))  # refuses an untrained one
    page = _page(gradio, predictor)
    _, address, _ = page.launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        quiet=True,
        prevent_thread_lock=True,
        footer_links=[],
        theme=gradio.themes.Base(font=["system-ui"], font_mono=["monospace"]),  # no web fonts
    )
    say(f"Open {address} in a browser. Ctrl-C stops it.")
    if block:
        page.block_thread()
    return str(address)


def respond(
    predictor: Predictor, file: str, task: str, text: str
) -> tuple[str, Image.Image, dict[str, Any]]:
    """The result in words, as a picture, and as its row."""
    sample = Sample(id=os.path.basename(file), image=file)  # noqa: PTH119
    if task == "masked-chars":
        sample.words = [Word(text=word) for word in text.split()]
    fields = [name.strip() for name in text.split(",") if name.strip()] if task == "kie" else None
    question = text if task == "vqa" else None
    prediction = predictor.predict(sample, task=task, question=question, fields=fields)
    picture = predictor.draw(file, prediction, task)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    said = TASKS.get(task)().describe(prediction).replace("\n  ", "\n")
    return "\n".join(filter(None, [said, prediction.note])), picture, prediction.to_dict()


def _page(gradio: Any, predictor: Predictor) -> Any:
    tasks, fields = predictor.tasks, ", ".join(predictor.fields())

    def prompt_for(task: str) -> Any:
        value = fields if task == "kie" else ""
        return gradio.Textbox(
            value, label=_ASKED.get(task), visible=task in _ASKED, elem_id="asked"
        )

    def run(file: str | None, task: str, text: str) -> tuple[str, Any, Any]:
        if not file:
            return "Drop in an image or a PDF.", None, None
        if task == "vqa" and not text.strip():
            return "Type a question, and press Enter.", None, None
        try:
            return respond(predictor, file, task, text)
        except VltkError as error:
            return str(error), None, None

    with gradio.Blocks(title="vltk", analytics_enabled=False, delete_cache=(600, 3600)) as page:
        with gradio.Row():
            with gradio.Column(scale=1):
                gradio.Textbox(predictor.name, label="Model", interactive=False)
                file = gradio.File(label="Image or PDF")  # the file itself, as `predict` reads it
                task = gradio.Radio(tasks, value=tasks[0], label="Task")
                text, button = prompt_for(tasks[0]), gradio.Button("Run", variant="primary")
                result = gradio.Textbox(label="Result", interactive=False, elem_id="result")
            with gradio.Column(scale=2):
                picture = gradio.Image(
                    label="Drawing",
                    interactive=False,
                    elem_id="drawing",
                    buttons=["download", "fullscreen"],
                )
                with gradio.Accordion("JSON", open=False):
                    row = gradio.JSON(show_label=False)
        task.change(prompt_for, task, text)
        triggers = [file.change, text.submit, button.click]
        gradio.on(triggers, run, [file, task, text], [result, picture, row])
    return page
