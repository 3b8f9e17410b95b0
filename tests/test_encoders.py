"""Text through a small real model; images and speech through tiny untrained ones."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
import transformers
from conftest import build, files, read, require, study_of
from PIL import Image

from forgetting.config import paths
from forgetting.core.errors import UserError
from forgetting.data.dataset import load_inputs
from forgetting.data.encoders import hub, pretrained
from forgetting.workflow.commands import make_here

pytestmark = pytest.mark.xdist_group("encoders")
TOPICS = {
    "food": ["pizza", "soup", "bread", "cheese", "rice", "salad", "cake", "pasta"],
    "weather": ["rain", "snow", "fog", "wind", "thunder", "hail", "frost", "drizzle"],
}
FORMS = ["I like {}", "So much {}, today", "Is there\nany {}?", "No more {}", '"{}" again']
TINY_STACK = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}


def plan_for(**config):
    return study_of(**config).plan


@pytest.fixture
def texts():
    try:
        hub.choose(None, "text", False, {})
    except UserError:
        require(False, "a pretrained model from Hugging Face")
    rows = [
        (form.format(word), topic) for topic in TOPICS for word in TOPICS[topic] for form in FORMS
    ]
    rows += [("cheese and bread " * 300, "food"), ("I like hot soup", "weather")]
    pd.DataFrame(rows, columns=["sentence", "topic"]).to_csv("t.csv", index=False)
    return [text for text, _ in rows]


def test_text_needs_no_setting(texts):
    plan = build({"dataset": "t.csv", "seeds": [1], "training": {"epochs": 10}}, "report.html")
    assert pd.read_csv("results/tables/label_issues.csv")["id"][0] == len(texts) - 1
    page = Path("results/report.html").read_text()
    assert "I like hot soup" in page and "cut short: 1." in page
    name = hub.DEFAULTS["text"]
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(name),
        transformers.AutoModel.from_pretrained(name),
    )
    for index in (0, 2, 80):  # alone, and so without padding
        expected = model(**tokenizer(texts[index], truncation=True, return_tensors="pt"))[0][
            0
        ].mean(0)
        np.testing.assert_allclose(
            load_inputs(files(plan.vectors))[index], expected.detach(), atol=1e-4
        )
    other = plan_for(dataset="t.csv", seeds=[7], data_seed=3, training={"lr": 0.5})
    assert other.vectors.finished


def test_encoding_resumes(texts, monkeypatch):
    study = study_of(dataset="t.csv", checkpoint_seconds=1e-9)
    plan, seen = study.plan, []
    encode = pretrained.TextEncoder.__call__

    def interrupted(self, ids):
        seen.append(ids.tolist())
        if len(seen) == 2:
            raise KeyboardInterrupt
        return encode(self, ids)

    monkeypatch.setattr(pretrained.TextEncoder, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        make_here(study, [plan.vectors])
    make_here(study, [plan.vectors])
    assert seen.count(seen[0]) == 1 and not paths.checkpoint(plan.vectors.path).exists()
    resumed = np.array(load_inputs(files(plan.vectors)))
    plan.vectors.path.unlink()
    make_here(study, [plan.vectors])
    assert (load_inputs(files(plan.vectors)) == resumed).all()


def test_speech_at_any_rate_and_channel_count(monkeypatch):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(**TINY_STACK, intermediate_size=16, conv_dim=[8] * 7)
    transformers.Wav2Vec2Model(config).save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("model")
    monkeypatch.setattr(pretrained.AudioEncoder, "MAX_SECONDS", 1)
    for pitch in (220, 900):
        Path(f"d/{pitch}").mkdir(parents=True)
        for name, rate, channels, seconds in [
            ("a.wav", 8000, 1, 0.5),
            ("b.FLAC", 44100, 2, 0.5),
            ("c.wav", 16000, 1, 2),
            ("d.wav", 8000, 1, 0.01),
        ]:
            tone = np.sin(2 * np.pi * pitch * np.arange(int(rate * seconds)) / rate) / 2
            soundfile.write(f"d/{pitch}/{name}", np.stack([tone] * channels, 1), rate)
    plan = build({"dataset": "d", "encoder": "model", "seeds": [1]}, "report.html")
    vectors = load_inputs(files(plan.vectors))
    assert np.linalg.norm(vectors[0] - vectors[1]) < np.linalg.norm(vectors[0] - vectors[4]) / 10
    assert read(plan.vectors)["too_long"] == 2
    assert Path("results/report.html").read_text().count("data:audio/mpeg") == 8


@pytest.fixture
def photos():
    for index in range(6):
        Path(f"d/{index % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (100 + index, 80), (40 * index, 0, 0)).save(f"d/{index % 2}/{index}.jpg")
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY_STACK)).save_pretrained("model")
    transformers.BitImageProcessor().save_pretrained("model")


def test_photos_get_an_encoder_unless_the_config_wants_pixels(photos, monkeypatch):
    monkeypatch.setitem(hub.DEFAULTS, "image", "model")
    plan = build({"dataset": "d", "seeds": [1]}, "report.html")
    assert plan.recipe.model == "mlp" and load_inputs(files(plan.vectors)).shape == (6, 16)
    for config in ({"encoder": "none"}, {"training": {"model": "convnet"}}):
        assert plan_for(dataset="d", **config).recipe.model == "convnet"
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY_STACK)).save_pretrained("model")
    assert not plan_for(dataset="d").vectors.finished


def test_a_models_own_code_never_runs(photos):
    Path("model/custom.py").write_text("open('ran', 'w')")
    mapping = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    Path("model/config.json").write_text(json.dumps({"model_type": "custom", "auto_map": mapping}))
    with pytest.raises(UserError, match="its own code"):
        build({"dataset": "d", "encoder": "model"}, "report.html")
    assert not Path("ran").exists()


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install .*\[encoders\]"):
        hub.choose(None, "text", False, {})
