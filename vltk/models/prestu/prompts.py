"""What the T5 is told for each task, around the image's words."""

from typing import NamedTuple

from vltk.errors import VltkError
from vltk.models.prestu.spelling import Spelling

END = "</s>"  # as a break, the end token
DOCUMENT_QUESTION = "document"  # an untrained model's template for a page of text
_STAND_INS = {"ocr": "splitocr", DOCUMENT_QUESTION: "vqa"}


class Style(NamedTuple):
    templates: dict[str, str]
    word_break: str = ""
    line_break: str = ""


STYLES = {
    "paper": Style(
        {
            "splitocr": "Generate ocr_text in en: {words}",
            "vqa": "Answer in en: {question} {words}",
            "caption": "Generate alt_text in en: {words}",
            "kie": "Extract fields in en: {words}",
        },
        word_break=END,
    ),
    "instructions": Style(
        {
            "splitocr": "Continue the text in the image: {words}",
            "vqa": 'Context: A photo shows a sign with the text " {words} ". '
            "Question: {question} Answer:",
            DOCUMENT_QUESTION: "Extract the answer to the question from the following context. "
            "Question: {question} Context: {words}",
            "caption": "Text in the image: {words} Describe the image.",
            "kie": "Extract the fields from this document: {words}",
        },
        line_break=",",
    ),
    "short": Style(
        {
            "splitocr": "{words}",
            "vqa": "{question} {words}",
            "caption": "? {words}",
            "kie": ": {words}",
        }
    ),
}


def fill(
    style: Style, spelling: Spelling, task: str, question: str, words: list[list[int]], most: int
) -> tuple[list[int], int]:
    """The input's tokens, and how many of `words` fit within `most` beside the whole question."""
    template = style.templates.get(task) or style.templates[_STAND_INS[task]]
    before, after = (
        spelling.encode(part.format(question=question)) for part in template.split("{words}")
    )
    room = most - len(before) - len(after) - 1
    if room < 0:
        raise VltkError(
            f"The question and its prompt take {most - room} tokens, and the model reads {most}. "
            "Shorten it: a question is never cut."
        )
    # SPLITOCR goes on from its last words, so there the first ones give way.
    backwards, count = task == "splitocr", 0
    for word in reversed(words) if backwards else words:
        if (room := room - len(word)) < 0:
            break
        count += 1
    kept = words[len(words) - count :] if backwards else words[:count]
    return [*before, *(token for word in kept for token in word), *after, spelling.end], count
