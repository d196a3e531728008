import json
from pathlib import Path

import pytest
import torch
import transformers as tf

from vltk import VltkError
from vltk.models.encoders.base import BACKBONE_FOLDER, create_encoder, load_encoder

TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
VISION = TINY | {"image_size": 32, "patch_size": 16}
TOWERS = {"vision_config": VISION, "text_config": TINY}
CHECKPOINTS = {
    "vit": lambda: tf.ViTForImageClassification(tf.ViTConfig(**VISION)),
    "dinov2": lambda: tf.Dinov2Model(tf.Dinov2Config(**VISION)),
    "siglip": lambda: tf.SiglipModel(tf.SiglipConfig(**TOWERS)),
    "clip": lambda: tf.CLIPModel(tf.CLIPConfig(**TOWERS)),
    "resnet": lambda: tf.ResNetModel(tf.ResNetConfig(hidden_sizes=[8] * 3, depths=[1] * 3)),
}


def check_round_trip(encoder, pixels):
    encoder.save(Path("model", BACKBONE_FOLDER))
    again = load_encoder(Path("model")).eval()
    assert again.fingerprint() == encoder.fingerprint()
    torch.testing.assert_close(again(pixels).map, encoder(pixels).map)


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_transformers_encoders_give_their_own_features_at_any_size(kind):
    source = CHECKPOINTS[kind]().eval()
    source.save_pretrained("source")
    statistics = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.25, 1.0]}
    Path("source/preprocessor_config.json").write_text(json.dumps(statistics))
    pixels = torch.randint(0, 256, (2, 3, 64, 64), dtype=torch.uint8)
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in statistics.values())

    encoder = create_encoder("source", 64, None, pretrained=True).eval()
    features = encoder(pixels)
    tower = getattr(source, "vision_model", source.base_model)
    options = {} if kind in ("resnet", "dinov2") else {"interpolate_pos_encoding": True}
    plain = tower((pixels / 255 - mean) / std, **options).last_hidden_state
    assert features.map.shape == (2, 8, 4, 4)
    # Row 1, column 2, which is seventh in reading order.
    expected = plain[:, :, 1, 2] if kind == "resnet" else plain[:, -16:][:, 6]
    torch.testing.assert_close(features.map[:, :, 1, 2], expected, atol=1e-4, rtol=1e-4)
    assert (features.summary is None) == (kind == "resnet")
    check_round_trip(encoder, pixels)


@pytest.mark.parametrize(
    ("name", "size", "stage", "shape"),
    [
        ("vgg19", 224, -2, (512, 14, 14)),  # the paper's annotation vectors
        ("timm/test_vit", 64, None, (64, 4, 4)),
        ("test_convnext", 64, None, (64, 2, 2)),
        ("test_mambaout", 64, None, (64, 2, 2)),  # channels last
    ],
)
@torch.no_grad()
def test_timm_encoders(name, size, stage, shape):
    encoder = create_encoder(name, size, stage, pretrained=False).eval()
    pixels = torch.randint(0, 256, (1, 3, size, size), dtype=torch.uint8)
    assert encoder(pixels).map.shape[1:] == shape
    check_round_trip(encoder, pixels)


def test_wrong_encoders_are_named():
    with pytest.raises(VltkError, match="Did you mean 'resnet18'"):
        create_encoder("resnett18", 64, None, pretrained=False)
    tf.BertConfig(**TINY).save_pretrained("bert")
    with pytest.raises(VltkError, match="cannot serve as an image encoder"):
        create_encoder("bert", 64, None, pretrained=False)
