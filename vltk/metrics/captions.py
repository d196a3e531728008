"""Score raw captions under the COCO caption protocol, or by character."""

from collections.abc import Collection, Iterable, Sequence

from vltk.errors import VltkError, suggest
from vltk.metrics.bleu import bleu_counts, bleu_from
from vltk.metrics.characters import is_mostly_unspaced, tokenize_characters
from vltk.metrics.cider import cider_by_image
from vltk.metrics.ngrams import Corpus, Tokens
from vltk.metrics.ptb import tokenize
from vltk.metrics.rouge import rouge_l
from vltk.metrics.tallies import Floats, Tally

_TOKENIZERS = {"coco": tokenize, "character": tokenize_characters}
PROTOCOLS = tuple(_TOKENIZERS)


def detect_protocol(references: Iterable[Iterable[str]]) -> str:
    """Return "character" if any image's captions are mostly in an unspaced script, else "coco"."""
    if any(is_mostly_unspaced(" ".join(captions)) for captions in references):
        return "character"
    return "coco"


def score_captions(
    candidates: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    meteor: bool = False,
    protocol: str | None = None,
) -> dict[str, float]:
    """CIDEr-D, BLEU-1 to BLEU-4, ROUGE-L and, when asked, METEOR, each multiplied by 100.

    `references[i]` holds the true captions of the image that `candidates[i]` describes.
    An empty candidate stands for a missing prediction. Without `protocol`, the script of
    `references` selects one.
    """
    candidate_tokens, reference_tokens = _tokenized(candidates, references, protocol)
    cider, counts, rouge = _by_image(candidate_tokens, reference_tokens)
    scores = {"cider": float(cider.mean())}
    scores |= {f"bleu{n}": score for n, score in enumerate(bleu_from(counts.sum(0)).tolist(), 1)}
    scores["rouge_l"] = sum(rouge) / len(rouge)
    if meteor:
        # Imported here so that other scores do not wait for the modules that run Java.
        from vltk.metrics.meteor import official_meteor

        scores["meteor"] = official_meteor(candidate_tokens, reference_tokens)
    return {name: 100 * score for name, score in scores.items()}


def tally_captions(
    candidates: Sequence[str], references: Sequence[Sequence[str]], protocol: str | None = None
) -> dict[str, Tally]:
    """CIDEr keeps the weights that the whole corpus gives its n-grams."""
    cider, counts, rouge = _by_image(*_tokenized(candidates, references, protocol))
    bleu = Tally("bleu4", counts.tolist())
    return {"cider": Tally.mean(cider), "bleu4": bleu, "rouge_l": Tally.mean(rouge)}


def _tokenized(
    candidates: Sequence[str], references: Sequence[Sequence[str]], protocol: str | None
) -> tuple[list[list[str]], list[list[list[str]]]]:
    _check_pairing(candidates, references)
    protocol = protocol or detect_protocol(references)
    if protocol not in _TOKENIZERS:
        raise VltkError(f"There is no protocol '{protocol}'. {suggest(protocol, PROTOCOLS)}")
    tokenizer = _TOKENIZERS[protocol]
    return list(map(tokenizer, candidates)), [list(map(tokenizer, image)) for image in references]


def _by_image(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]
) -> tuple[Floats, Floats, list[float]]:
    corpus = Corpus(candidates, references)
    return (
        cider_by_image(corpus),
        bleu_counts(corpus),
        list(map(rouge_l, candidates, references, strict=True)),
    )


def _check_pairing(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    # A string is a sequence too, and would be scored letter by letter without complaint.
    if isinstance(candidates, str):
        raise VltkError("The candidates are one string. Give a list, with one caption an image.")
    if len(candidates) != len(references):
        raise VltkError(
            f"Got {len(candidates)} candidates and {len(references)} lists of references. "
            "Give one of each for every image."
        )
    if len(candidates) == 0:
        raise VltkError("There are no captions to score.")
    for index, (candidate, image) in enumerate(zip(candidates, references, strict=True)):
        if not isinstance(candidate, str):
            raise VltkError(f"candidates[{index}] is not a string. Give '' for a missing caption.")
        if not _is_list_of_captions(image):
            raise VltkError(f"references[{index}] must be a list of one or more strings.")


def _is_list_of_captions(value: object) -> bool:
    if isinstance(value, str) or not isinstance(value, Collection):
        return False
    return len(value) > 0 and all(isinstance(caption, str) for caption in value)
