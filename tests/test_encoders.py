"""Text through a small real model; images and speech through tiny untrained ones."""

import importlib.util
import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import soundfile
import torch
import transformers
from conftest import build, files, prepared, read, require, run, study_of
from PIL import Image

from forgetting.auditing.summary import for_terminal
from forgetting.config import paths
from forgetting.config.specs import Survey, Weights
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.dataset import load_inputs
from forgetting.data.encoders import defaults, encode, hub, pretrained, speech, text
from forgetting.data.sources import images
from forgetting.workflow.here import make_here

pytestmark = pytest.mark.xdist_group("encoders")
TOPICS = {
    "food": ["pizza", "soup", "bread", "cheese", "rice", "salad", "cake", "pasta"],
    "weather": ["rain", "snow", "fog", "wind", "thunder", "hail", "frost", "drizzle"],
}
FORMS = ["I like {}", "So much {}, today", "Is there\nany {}?", "No more {}", '"{}" again']
ENGLISH = Survey("text", (0,), 1, 0, 2)
TINY_STACK = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}


def plan_for(**config):
    return study_of(**config).plan


@pytest.fixture
def texts():
    try:
        hub.choose(None, ENGLISH, {})
    except UserError:
        require(False, "a pretrained model from Hugging Face")
    rows = [
        (form.format(word), topic) for topic in TOPICS for word in TOPICS[topic] for form in FORMS
    ]
    rows += [("cheese and bread " * 300, "food"), ("I like hot soup", "weather")]
    pd.DataFrame(rows, columns=["sentence", "topic"]).to_csv("t.csv", index=False)
    return [sentence for sentence, _ in rows]


def test_text_needs_no_setting(texts):
    plan = build({"dataset": "t.csv", "seeds": [1], "training": {"epochs": 10}}, "report.html")
    assert pd.read_csv("results/tables/label_issues.csv")["id"][0] == len(texts) - 1
    page = Path("results/report.html").read_text()
    name = defaults.DEFAULTS["text"]
    choice = f"Encoder: {name}, because the texts are in English"
    assert "I like hot soup" in page and choice in page and "cut short" not in page
    assert choice in for_terminal(json.loads(paths.page("summary").read_text()))
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(name),
        transformers.AutoModel.from_pretrained(name),
    )
    for index in (0, 2, 81):  # alone, and so without padding
        expected = model(**tokenizer(texts[index], return_tensors="pt"))[0][0].mean(0)
        np.testing.assert_allclose(
            load_inputs(files(plan.vectors))[index], expected.detach(), atol=1e-4
        )
    assert pd.read_csv("results/tables/label_issues.csv")["text"][0] == "I like hot soup"
    Path("review.csv").write_text(
        'id,name,label,corrected_label\n81,"t.csv, row 83",weather,food\n'
    )
    other = plan_for(
        dataset="t.csv", corrections="review.csv", seeds=[7], data_seed=3, training={"lr": 0.5}
    )
    assert other.vectors.finished


def test_recased_and_cut_texts_are_duplicates(texts):
    long = "It was raining so hard that we could not see the other side of the street"
    alike = [f"Your order {n} has left our warehouse, and will be with you soon" for n in (71, 72)]
    rows = [
        (line, i % 2)
        for i, line in enumerate([*texts[:80], long, long[:-2], texts[0].upper() + "!", *alike])
    ]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("t.csv", index=False)
    build({"dataset": "t.csv"}, "tables/duplicates.csv")
    assert pd.read_csv("results/tables/duplicates.csv")["id"].tolist() == [80, 81, 0, 82]


def test_encoding_resumes(texts, monkeypatch):
    study = study_of(dataset="t.csv", checkpoint_seconds=1e-9)
    plan, seen = study.plan, []
    original, lock = text.TextEncoder.__call__, threading.Lock()
    monkeypatch.setattr(text.TextEncoder, "budget", 256)

    def interrupted(self, ids):
        seen.append(ids.tolist())
        if len(ids) > 1 and lock.acquire(blocking=False):  # the longest text is a batch before it
            raise KeyboardInterrupt
        return original(self, ids)

    monkeypatch.setattr(text.TextEncoder, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        make_here(study, [plan.vectors])
    make_here(study, [plan.vectors])
    assert seen.count([80]) == 1 and not paths.checkpoint(plan.vectors.path).exists()
    resumed = np.array(load_inputs(files(plan.vectors)))
    plan.vectors.path.unlink()
    make_here(study, [plan.vectors])
    assert (load_inputs(files(plan.vectors)) == resumed).all()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_is_encoded(texts, monkeypatch, caplog, number):
    study = study_of(dataset="t.csv")
    monkeypatch.setattr(text.TextEncoder, "budget", 256)
    make_here(study, [study.plan.data])  # which shows its progress too
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=str(128 + number)):
        patch.setattr(encode.Progress, "advance", lambda *_: signal.raise_signal(number))
        make_here(study, [study.plan.vectors])
    make_here(study, [study.plan.vectors])
    assert "Resuming with 1 of 82 examples" in caplog.text


def test_threads_change_no_vector(texts, monkeypatch):
    monkeypatch.setattr(text.TextEncoder, "budget", 256)
    study, found = study_of(dataset="t.csv"), []
    for cores in (1, 3):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, cores=cores: range(cores), False)
        make_here(study, [study.plan.vectors])
        found.append(np.array(load_inputs(files(study.plan.vectors))))
        shutil.rmtree("results/vectors")
    np.testing.assert_array_equal(*found)


def test_speech_at_any_rate_and_channel_count(monkeypatch):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(**TINY_STACK, intermediate_size=16, conv_dim=[8] * 7)
    transformers.Wav2Vec2Model(config).save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("model")
    monkeypatch.setattr(speech.SpeechEncoder, "MAX_SECONDS", 1)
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
    assert "cut short: 2" in "".join(for_terminal(json.loads(paths.page("summary").read_text())))
    assert Path("results/report.html").read_text().count("data:audio/mpeg") == 8


@pytest.fixture
def photos():
    for index in range(6):
        Path(f"d/{index % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (100 + index, 80), (40 * index, 0, 0)).save(f"d/{index % 2}/{index}.jpg")
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY_STACK)).save_pretrained("model")
    transformers.BitImageProcessor().save_pretrained("model")


def test_photos_get_an_encoder_unless_the_config_wants_pixels(photos, monkeypatch):
    monkeypatch.setitem(defaults.DEFAULTS, "image", "model")
    plan = build({"dataset": "d", "seeds": [1]}, "report.html")
    assert plan.recipe.model == "mlp" and load_inputs(files(plan.vectors)).shape == (6, 16)
    for config in ({"encoder": "none"}, {"training": {"model": "convnet"}}):
        assert plan_for(dataset="d", **config).recipe.model == "convnet"
    torch.manual_seed(1)  # other weights
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY_STACK)).save_pretrained("model")
    assert not plan_for(dataset="d").vectors.finished


def vectors_of(dataset, **config):
    study = study_of(dataset=dataset, encoder="model", **config)
    make_here(study, [study.plan.vectors])
    return np.array(load_inputs(files(study.plan.vectors))), read(study.plan.vectors)


WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", *"abcdefg"]
SENTENCES = ["a b c", "d e f g a b c d", "g f e", "b b a c"]


def save_tokenizer(**options):
    tokenizer = transformers.BertTokenizer({word: i for i, word in enumerate(WORDS)}, **options)
    tokenizer.save_pretrained("model")
    pd.DataFrame({"text": SENTENCES, "label": [0, 1, 0, 1]}).to_csv("t.csv", index=False)
    return tokenizer


@pytest.fixture
def bert():
    torch.manual_seed(0)
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=len(WORDS), **TINY_STACK)
    ).eval()
    model.save_pretrained("model")
    tokenizer = save_tokenizer()

    @torch.no_grad()
    def states(sentence, **options):
        return model(**tokenizer(sentence, return_tensors="pt", **options))[0][0].numpy()

    return states


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode_max_tokens": True}, lambda s: s.max(0)),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode": "weightedmean"}, lambda s: np.average(s, 0, range(1, len(s) + 1))),
        ({"pooling_mode_mean_tokens": True, "include_prompt": False}, lambda s: s[2:].mean(0)),
    ],
)
def test_a_models_own_pooling_length_and_prefix(bert, pooling, pool):
    for name, content in {
        "modules.json": [{"path": "pool", "type": "sentence_transformers.models.Pooling"}],
        "pool/config.json": pooling,
        "sentence_bert_config.json": {"max_seq_length": 8},
        "config_sentence_transformers.json": {
            "prompts": {"q": "query "},
            "default_prompt_name": "q",
        },
    }.items():
        store.write_text(Path("model", name), json.dumps(content))
    vectors, about = vectors_of("t.csv")
    passages = [["a b c"], ["d e f g", "a b c d"], ["g f e"], ["b b a c"]]
    expected = [np.mean([pool(bert(f"query {p}")) for p in text], axis=0) for text in passages]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert about["too_long"] == 0


def write_texts(lines):
    pd.DataFrame({"text": lines, "label": np.arange(len(lines)) % 2}).to_csv("t.csv", index=False)


def test_long_texts_are_read_whole_in_batches_of_bounded_size(bert, monkeypatch):
    Path("model/sentence_bert_config.json").write_text('{"max_seq_length": 8}')  # six words
    monkeypatch.setattr(text.TextEncoder, "budget", 32)
    passages = [["a b c d e f"], ["a b c d", "e f g"], ["a " * 6] * 99 + ["b " * 6], ["g"]]
    write_texts([" ".join(parts) for parts in passages])
    calls = spy(monkeypatch, text.TextEncoder, "_pooled")
    expected = [np.mean([bert(part).mean(0) for part in parts], axis=0) for parts in passages]
    np.testing.assert_allclose(vectors_of("t.csv")[0], expected, atol=1e-5)
    assert max(sum(map(len, batch)) for _, batch in calls) <= 32


def test_only_long_texts_and_thumbnails_rename_their_vectors(bert, photos):
    def methods(dataset):
        return set(plan_for(dataset=dataset, encoder="model").vectors.methods)

    assert methods("t.csv") == methods("d") == {"encode"}
    write_texts([*SENTENCES, "a b " * 300])
    np.savez("small.npz", x=np.zeros((4, 32, 32, 3), np.uint8), y=[0, 1, 0, 1])
    assert methods("t.csv") == {"encode", "encode.passages"}
    assert methods("small.npz") == {"encode", "encode.thumbnails"}


def test_n_grams_carry_a_language_that_the_encoder_cannot_read(bert, monkeypatch):
    monkeypatch.setattr(defaults, "MULTILINGUAL", "model")  # it knows no word of these
    tastes = ["这家店的菜非常好吃，我们下次还会再来", "这家店的菜特别难吃，我们以后不会再来"]
    write_texts([f"第{number}次：{tastes[number % 2]}" for number in range(100)])
    build({"dataset": "t.csv", "training": {"epochs": 2}}, "summary.json")
    summary = json.loads(paths.page("summary").read_text())
    choice = "Encoder: model, because the texts are not all in English (zh 100%)"
    assert summary["accuracy"] > 95 and choice in for_terminal(summary)


@torch.no_grad()
def test_thumbnails_are_enlarged_to_the_models_own_size(photos):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    np.savez("small.npz", x=pixels, y=[0, 1, 0, 1])
    processor = transformers.AutoImageProcessor.from_pretrained("model")
    batch = processor(list(map(Image.fromarray, pixels)), return_tensors="pt")
    assert batch["pixel_values"].shape[-1] == 224
    expected = transformers.AutoModel.from_pretrained("model")(**batch)[0][:, 0]
    np.testing.assert_allclose(vectors_of("small.npz")[0], expected, atol=1e-4)


def save_modules(*kinds):
    """Each Dense is given as its config. Returns their weights; the last is in torch's format."""
    modules, weights = [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}], []
    for number, kind in enumerate(kinds, 2):
        name = kind if isinstance(kind, str) else "Dense"
        folder = Path("model", f"{number}_{name}")
        modules.append({"path": folder.name, "type": f"sentence_transformers.models.{name}"})
        if name == "Dense":
            store.write_text(folder / "config.json", json.dumps(kind))
            layer = torch.nn.Linear(kind["in_features"], kind["out_features"], kind["bias"])
            state = {f"linear.{key}": value for key, value in layer.state_dict().items()}
            if weights:
                torch.save(state, folder / "pytorch_model.bin")
            else:
                safetensors.torch.save_file(state, folder / "model.safetensors")
            weights.append([value.numpy() for value in state.values()])
    Path("model/modules.json").write_text(json.dumps(modules))
    return weights


NARROWING = {"in_features": 16, "out_features": 6, "bias": True}
RESIDUAL = {"in_features": 6, "out_features": 6, "bias": False, "use_residual": True} | {
    "activation_function": "torch.nn.modules.linear.Identity"
}


def test_dense_and_normalize_modules_are_applied_in_their_order(bert):
    (first, bias), (second,) = save_modules(NARROWING, "Normalize", RESIDUAL)
    hidden = np.tanh(np.array([bert(line).mean(0) for line in SENTENCES]) @ first.T + bias)
    hidden /= np.linalg.norm(hidden, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors_of("t.csv")[0], hidden + hidden @ second.T, atol=1e-5)


@pytest.mark.parametrize(
    ("kinds", "why"),
    [
        ([NARROWING | {"activation_function": "custom.Tanh"}], "not one of torch's"),
        ([NARROWING | {"module_input_name": "token_embeddings"}], "the pooled vector"),
        ([NARROWING, "LayerNorm"], "LayerNorm is not supported"),
    ],
)
def test_a_module_that_cannot_be_applied_is_refused(bert, kinds, why):
    save_modules(*kinds)
    with pytest.raises(UserError, match=why):
        vectors_of("t.csv")


@pytest.mark.parametrize("kinds", [None, ["Normalize"], [NARROWING]])
def test_only_a_dense_module_renames_files_and_a_cached_model_plans_offline(bert, kinds):
    if kinds:
        save_modules(*kinds)
    shutil.copytree("model", f"cache/models--our--model/snapshots/{'a' * 40}")
    store.write_text(Path("cache/models--our--model/refs/main"), "a" * 40)
    script = """
import sys
from forgetting.workflow.study import Study
vectors = Study({"dataset": "t.csv", "encoder": "our/model"}).plan.vectors
assert "torch" not in sys.modules
print(*("encode.dense 2" in job.changed_methods for job in (vectors, *vectors.inputs["weights"])))
"""
    offline = os.environ | {"HF_HUB_CACHE": "cache", "HF_HUB_OFFLINE": "1"}
    renamed = run([sys.executable, "-c", script], env=offline).split()[-2:]
    assert renamed == [str(kinds == [NARROWING])] * 2


def test_the_weights_of_dense_modules_are_downloaded(bert, monkeypatch):
    save_modules(NARROWING, RESIDUAL)
    for unwanted in ("2_Dense/pytorch_model.bin", "onnx/config.json"):
        store.write_text(Path("model", unwanted), "")

    def snapshot(name, revision, **patterns):
        offered = [str(path.relative_to("model")) for path in Path("model").rglob("*.*")]
        for file in huggingface_hub.utils.filter_repo_objects(offered, **patterns):
            store.write_text(Path("fetched", file), "")
        return "fetched"

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    monkeypatch.setattr(hub, "_modules_file", lambda spec: Path("model/modules.json"))
    hub.download(Weights("our/model", "a" * 40))
    assert sorted(str(path.relative_to("fetched")) for path in Path("fetched").glob("*/*")) == [
        "2_Dense/config.json",
        "2_Dense/model.safetensors",
        "3_Dense/config.json",
        "3_Dense/pytorch_model.bin",
    ]


def test_two_texts_and_a_number_all_reach_the_network(bert):
    table = {"price": [0.5, 1, 2, 3], "a": SENTENCES, "b": SENTENCES[::-1], "label": [0, 1, 0, 1]}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    first, second = bert(SENTENCES[1]).mean(0), bert(SENTENCES[2]).mean(0)
    expected = np.concatenate([[1], first, second, abs(first - second), first * second])
    np.testing.assert_allclose(vectors_of("t.csv")[0][1], expected, atol=1e-5)


def test_cudnn_tunes_its_kernels_only_for_training(bert, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)  # as an earlier run leaves it
    texts = [f"{first} {second}" for first in SENTENCES for second in SENTENCES]
    pd.DataFrame({"text": texts, "label": [0, 1] * 8}).to_csv("t.csv", index=False)
    study = study_of(dataset="t.csv", encoder="model", training={"epochs": 1})
    for job, tunes in [(study.plan.vectors, False), (study.plan.scoring[0], True)]:
        seen = set()
        with torch.nn.modules.module.register_module_forward_hook(
            lambda *_, seen=seen: seen.add(torch.backends.cudnn.benchmark)
        ):
            make_here(study, [job])
        assert seen == {tunes}


def test_a_missing_tokenizer_is_refused(bert):
    for path in Path("model").glob("[tv]*"):
        path.unlink()
    with pytest.raises(UserError, match="tokenizer"):
        vectors_of("t.csv")


def test_weights_under_another_prefix_are_refused(bert):
    weights = safetensors.torch.load_file("model/model.safetensors")
    renamed = {f"backbone.{name}": tensor for name, tensor in weights.items()}
    safetensors.torch.save_file(renamed, "model/model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match="would be random"):
        vectors_of("t.csv")


def test_a_model_that_does_not_repeat_itself_is_refused(bert, monkeypatch):
    monkeypatch.setattr(transformers.BertModel, "eval", lambda model: model.train())
    with pytest.raises(UserError, match="another vector each time"):
        vectors_of("t.csv")


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
@torch.no_grad()
def test_models_with_two_towers_encode_photos_and_texts(photos, family):
    shutil.rmtree("model")
    words = {"vocab_size": len(WORDS), "max_position_embeddings": 16, "eos_token_id": 3}
    config = getattr(transformers, f"{family}Config")(
        text_config=TINY_STACK | words, vision_config=TINY_STACK | {"patch_size": 32}
    )
    model = getattr(transformers, f"{family}Model")(config).eval()
    processor = getattr(transformers, f"{family}ImageProcessor")()
    model.save_pretrained("model"), processor.save_pretrained("model")
    padding = "max_length" if family == "Siglip" else False
    ids = save_tokenizer(model_max_length=16)(SENTENCES[0], padding=padding, return_tensors="pt")
    expected = model(ids["input_ids"], **processor(Image.open("d/0/0.jpg"), return_tensors="pt"))
    for dataset, unit in [("d", expected.image_embeds), ("t.csv", expected.text_embeds)]:
        vector = vectors_of(dataset)[0][0]
        np.testing.assert_allclose(vector / np.linalg.norm(vector), unit[0], atol=1e-4)


def test_vit_mae_sees_every_patch(photos):
    shutil.rmtree("model")
    transformers.ViTMAEModel(transformers.ViTMAEConfig(**TINY_STACK)).save_pretrained("model")
    transformers.ViTImageProcessor().save_pretrained("model")
    first = vectors_of("d")[0]
    shutil.rmtree("results/vectors")
    np.testing.assert_allclose(vectors_of("d")[0], first, atol=1e-4)


def test_clips_that_an_extractor_cuts_are_counted():
    sizes = {"max_length": 50, "num_mel_bins": 32}
    transformers.ASTModel(transformers.ASTConfig(**TINY_STACK, **sizes)).save_pretrained("model")
    transformers.ASTFeatureExtractor(**sizes).save_pretrained("model")
    for name, seconds in [("a", 0.4), ("b", 0.7)]:
        Path("d", name).mkdir(parents=True)
        soundfile.write(f"d/{name}/0.wav", np.sin(np.arange(int(16_000 * seconds))) / 2, 16_000)
    assert vectors_of("d")[1]["too_long"] == 1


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
        hub.choose(None, ENGLISH, {})


def spy(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


def from_nothing(dataset):
    shutil.rmtree("results")
    return vectors_of(dataset)


def test_only_new_and_changed_texts_are_encoded(bert, monkeypatch):
    def write(texts, labels):
        sizes = np.random.default_rng(len(texts)).normal(size=len(texts))
        pd.DataFrame({"text": texts, "size": sizes, "label": labels}).to_csv("t.csv", index=False)

    long, calls = "a b " * 300, spy(monkeypatch, encode, "encode_examples")
    write([*SENTENCES, long], [0, 1, 0, 1, 0])
    vectors_of("t.csv")
    write(["c c d", long, *SENTENCES[:3], "b b a", "c c d"], [1, 1, 0, 1, 0, 0, 1])
    vectors_of("t.csv")
    write(["c c d", long, *SENTENCES[:3], "b b a", "c c d"], [0, 1, 0, 1, 0, 0, 1])
    vectors, about = vectors_of("t.csv")
    assert [call[2].tolist() for call in calls] == [[0, 1, 2, 3, 4], [0, 5]]
    np.testing.assert_allclose(vectors, from_nothing("t.csv")[0], atol=1e-5)
    assert about["too_long"] == 0 and vectors.shape == (7, 17)


def test_only_new_and_changed_photos_are_decoded_and_encoded(photos, monkeypatch):
    vectors_of("d")
    Image.new("RGB", (90, 80), (0, 200, 0)).save("d/0/2.jpg")
    Path("d/1/1.jpg").rename("d/0/moved.jpg")
    shutil.copy("d/1/3.jpg", "d/1/copy.jpg")
    study_of(dataset="d")  # planning looks at the thumbnails of a sample
    opened = spy(monkeypatch, images, "open_image")
    vectors, _ = vectors_of("d")
    assert {call[0].name for call in opened} == {"2.jpg"}
    examples, inputs, _ = prepared("d")
    inputs = np.array(inputs)
    np.testing.assert_allclose(vectors, from_nothing("d")[0], atol=1e-5)
    again, fresh, _ = prepared("d")
    assert (inputs == fresh).all() and examples.copies.tolist() == again.copies.tolist()
    assert len(set(examples.copies)) == 6


def test_vectors_of_other_weights_or_of_a_damaged_state_are_not_taken(photos):
    first, _ = vectors_of("d")
    torch.manual_seed(1)
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY_STACK)).save_pretrained("model")
    second, _ = vectors_of("d")
    assert np.abs(second - first).max() > 0.1
    for file in Path("results").glob("*/*/inputs.npy"):
        file.write_bytes(file.read_bytes()[:200])
    shutil.copy("d/1/5.jpg", "d/1/6.jpg")
    np.testing.assert_allclose(vectors_of("d")[0][:6], second, atol=1e-5)


@pytest.mark.parametrize("bearable", [0.1, 1e-6])
def test_bfloat16_is_used_where_it_only_rounds(texts, monkeypatch, bearable):
    def vectors():
        shutil.rmtree("results", ignore_errors=True)
        study = study_of(dataset="t.csv")
        make_here(study, [study.plan.vectors])
        return np.array(load_inputs(files(study.plan.vectors)))

    pd.read_csv("t.csv")[:80:8].to_csv("t.csv", index=False)
    exact = vectors()
    monkeypatch.setattr("forgetting.training.devices.cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr(pretrained, "MAX_ROUNDING", bearable)
    error = np.linalg.norm(vectors() - exact, axis=1) / np.linalg.norm(exact, axis=1)
    assert error.max() < 0.03 and error.any() == (bearable == 0.1)


def test_photos_in_bfloat16(photos, monkeypatch):
    exact, _ = vectors_of("d")
    monkeypatch.setattr("forgetting.training.devices.cpu_has_bfloat16", lambda: True)
    assert 0 < np.abs(from_nothing("d")[0] - exact).max() < 0.05
