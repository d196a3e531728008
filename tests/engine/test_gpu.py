"""Training and prediction on a real GPU, with the CPU as the reference. Nothing is downloaded."""

import pytest
import torch

import vltk
from tests import lettering
from tests import receipts as generated
from tests.helpers import fail_on_call, tiny_recipe
from vltk.bench.generated import without_downloads, write_samples
from vltk.bench.gpu import RECIPES
from vltk.bench.rig import Rig
from vltk.engine.decoding import to_device
from vltk.engine.optimisation import Updater

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
ON_GPU = {"train.device": "cuda", "train.precision": "auto"}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Overrides that shrink a paper's recipe."""
    folder = tmp_path_factory.mktemp("generated")
    root = write_samples(folder, {"train": 12, "val": 3, "test": 3})
    common = {"data": {"root": root, "name": "jsonl", "words": "given"}, "stages": None}
    common["train"] = {"batch_size": 3, "accumulate": 1, "max_steps": 4, "eval_after": 1}
    return lambda name: common | without_downloads(name.partition("-")[0], folder, tiny=True)


@pytest.mark.parametrize("name", RECIPES)
def test_gradients_are_the_cpus(small, name, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    soft = {"model.attention": "soft"} if name == "sat" else {}  # hard attention draws at random
    rig = Rig(RECIPES[name], small(name) | soft | {"train.device": "cpu"})
    model, step, gradients = rig.model.eval(), next(rig.steps), []
    for device in map(torch.device, ("cpu", "cuda")):
        model.to(device).zero_grad()
        torch.manual_seed(0)
        terms = model.loss(to_device(step.pieces[0], device) | {"largest_share": 3}, step.task)
        sum(term.sum * term.weight for term in terms.values() if term.weight).backward()
        found = [each.grad.flatten().cpu() for each in model.parameters() if each.grad is not None]
        gradients.append(torch.cat(found))
    assert (gradients[1] - gradients[0]).norm() < 0.01 * gradients[0].norm()


@pytest.mark.parametrize("name", RECIPES)
def test_a_run_resumes_on_the_gpu_with_checkpointing(small, name, monkeypatch):
    changes = small(name) | ON_GPU | {"output": "run", "train.checkpoint_every": 2}
    changes["train.gradient_checkpointing"] = True
    fail_on_call(monkeypatch, Updater, "update", 3)
    with pytest.raises(KeyboardInterrupt):
        vltk.train(RECIPES[name], changes)
    assert torch.load("run/checkpoints/last.pt")["progress"]["step"] == 2
    run = vltk.train(RECIPES[name], changes)
    assert (run.info["device"], run.info["steps"]) == ("cuda", 4)


def test_each_run_of_a_process_gets_the_device_that_it_asks_for(scenes):
    for number, device in enumerate(["cpu", "cuda", "cpu"]):
        run = vltk.train(tiny_recipe(scenes, f"run{number}"), {"train.device": device})
        assert run.info["device"] == device


def assert_scored_alike(run, data, metric, least, **options):
    on_cpu, on_gpu = (
        vltk.evaluate(run, data, device=device, **options)[metric] for device in ("cpu", "cuda")
    )
    assert run.info["device"] == "cuda" and on_cpu > least
    assert on_gpu == pytest.approx(on_cpu, abs=0.3)


@pytest.mark.parametrize("attention", ["soft", "hard"])
def test_a_captioner_learns(scenes, attention):
    run = vltk.train("quickstart", ON_GPU | {"model.attention": attention})
    assert_scored_alike(run, scenes, "bleu4", 50, split="train")


def test_an_extractor_learns(receipts):
    changes = {"train.max_steps": 200, "train.eval_every": 200}
    run = vltk.train(generated.tiny_recipe(receipts), ON_GPU | changes)
    assert_scored_alike(run, receipts, "f1", 90)


def test_prestu_learns(receipts, signs):
    model = {"name": "prestu", "text_model": str(signs.parent / "mt5"), "image_tokens": False}
    model |= {"dropout": 0, "beam_size": 2, "max_output_tokens": 20}
    train = {"max_steps": 350, "eval_every": 350, "batch_size": 6, "lr": 0.004}
    train["optimizers"] = {"embeddings": {"lr": 0.02}, "positions": {"lr": 0.1}}
    run = vltk.train(generated.tiny_recipe(receipts), {"model": model, "train": train} | ON_GPU)
    assert_scored_alike(run, receipts, "f1", 25)


@pytest.mark.parametrize(
    ("task", "metric", "least"), [("spotting", "hmean", 50), ("masked-chars", "char_accuracy", 30)]
)
def test_oclip_learns(words, task, metric, least):
    changes = {"train.max_steps": 300, "train.lr": 0.006 if task == "spotting" else 0.002}
    run = vltk.train(lettering.tiny_recipe(words, task=task), ON_GPU | changes)
    assert_scored_alike(run, words, metric, least, split="train")
