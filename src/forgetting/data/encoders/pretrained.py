"""Frozen encoders for text, images and speech. No model's own code is ever run."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from forgetting.config.specs import Vectors
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.data.sources import audio, images
from forgetting.data.sources.own import base_folder


class Encoder:
    """`lengths` has one entry per example. A batch of like lengths holds up to `budget` in all."""

    main_input: tuple[str, ...]
    budget: int
    lengths: np.ndarray
    too_long = 0

    def __init__(self, spec: Vectors, data: Prepared, device: torch.device) -> None:
        self.spec, self.device = spec, device
        self.items, self.base = load_examples(data).items, base_folder(spec.data.source)
        self.model = self.load(transformers.AutoModel, dtype=torch.float32).to(device).eval()
        if self.model.main_input_name not in self.main_input:
            kind = spec.data.survey.kind
            raise UserError(
                f"{spec.weights.encoder} takes {self.model.main_input_name}, so it cannot encode "
                f"{kind}."
            )
        if self.model.config.is_encoder_decoder:
            self.model = self.model.get_encoder()

    def load(self, kind: Any, **options: Any) -> Any:
        name = self.spec.weights.encoder
        if not Path(name).is_dir():  # downloaded already; a compute node may have no network
            options |= {"revision": self.spec.weights.revision, "local_files_only": True}
        try:
            return kind.from_pretrained(name, trust_remote_code=False, **options)
        except (OSError, ValueError) as error:
            why = (
                "it needs its own code, which is never run"
                if "trust_remote_code" in str(error)
                else error
            )
            raise UserError(
                f"Cannot load the encoder {name}: {why}. If its files were removed from the cache, "
                "delete results/encoders to fetch them again."
            ) from error

    def __call__(self, ids: np.ndarray) -> Tensor:
        raise NotImplementedError


class TextEncoder(Encoder):
    """The mean of the last layer over tokens."""

    main_input = ("input_ids",)
    budget = 1024
    MAX_TOKENS = 512

    def __init__(self, spec: Vectors, data: Prepared, device: torch.device) -> None:
        super().__init__(spec, data, device)
        self.tokenizer = self.load(transformers.AutoTokenizer)
        self.limit = min(self.MAX_TOKENS, self.tokenizer.model_max_length)
        # One token past the limit shows that a text was cut.
        blocks = (self.items[start : start + 4096] for start in range(0, len(self.items), 4096))
        lengths = np.array(
            [len(t) for block in blocks for t in self._tokens(block, self.limit + 1)]
        )
        self.lengths, self.too_long = lengths.clip(1, self.limit), int((lengths > self.limit).sum())

    def _tokens(self, texts: list[str], limit: int) -> list[list[int]]:
        return self.tokenizer(
            texts,
            truncation=True,
            max_length=limit,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]

    def __call__(self, ids: np.ndarray) -> Tensor:
        tokens = self._tokens([self.items[i] for i in ids], self.limit)
        mask = np.arange(self.lengths[ids].max()) < self.lengths[ids][:, None]
        padded = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
        padded[mask] = np.concatenate(tokens)
        inputs, weights = (torch.from_numpy(array).to(self.device) for array in (padded, mask))
        states = self.model(input_ids=inputs, attention_mask=weights.long()).last_hidden_state
        return (states * weights[..., None]).sum(1) / weights.sum(1, keepdim=True)


class ImageEncoder(Encoder):
    """A transformer's class token, or a convolutional network's mean over the last map."""

    main_input = ("pixel_values",)
    budget = 16
    SMALL_SIDE = 112  # for thumbnails, where the model takes any size: a quarter of the work

    def __init__(self, spec: Vectors, data: Prepared, device: torch.device) -> None:
        super().__init__(spec, data, device)
        self.processor = self.load(transformers.AutoImageProcessor)
        self.inputs = load_inputs(data)
        self.lengths, self.options = np.ones(len(self.inputs), int), {}
        if (
            self.model.config.model_type.startswith("dinov2")
            and (spec.data.survey.side or self.inputs.shape[1]) <= images.MAX_SIDE
        ):
            side = self.SMALL_SIDE
            self.options = {"size": {"height": side, "width": side}, "do_center_crop": False}

    def _image(self, index: int) -> Image.Image:
        if not self.items:
            return Image.fromarray(images.viewable(self.inputs[index]))
        return images.open_image(
            self.base / self.items[index], self.spec.data.survey.white, 512
        ).convert("RGB")

    def __call__(self, ids: np.ndarray) -> Tensor:
        pixels = self.processor([self._image(i) for i in ids], return_tensors="pt", **self.options)[
            "pixel_values"
        ]
        states = self.model(pixel_values=pixels.to(self.device)).last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        has_class_token = hasattr(getattr(self.model, "embeddings", None), "cls_token")
        return states[:, 0] if has_class_token else states.mean(1)


class AudioEncoder(Encoder):
    """The mean of the middle layer over time. Later layers specialise in the model's own task."""

    main_input = ("input_values", "input_features")
    budget = 16_000 * 8
    MAX_SECONDS = 30
    STEP_SECONDS = 0.1

    def __init__(self, spec: Vectors, data: Prepared, device: torch.device) -> None:
        super().__init__(spec, data, device)
        self.extractor = self.load(transformers.AutoFeatureExtractor)
        stack = getattr(self.model, "encoder", self.model)
        if not hasattr(stack, "layers"):
            raise UserError(
                f"{spec.weights.encoder} is not a speech model like wav2vec2, HuBERT or Whisper."
            )
        stack.layers = stack.layers[: max(1, len(stack.layers) // 2)]
        seconds = np.array([audio.seconds(self.base / item) for item in self.items])
        self.too_long = int((seconds > self.MAX_SECONDS).sum())
        # Some models cannot mask padding. Each clip is padded to a whole step and batched only
        # with its equals, so that its vector never depends on its neighbours.
        steps = np.ceil(seconds.clip(max=self.MAX_SECONDS) / self.STEP_SECONDS).astype(int)
        self.lengths = steps * round(self.STEP_SECONDS * self.extractor.sampling_rate)

    def __call__(self, ids: np.ndarray) -> Tensor:
        rate, vectors = self.extractor.sampling_rate, []
        for length in dict.fromkeys(self.lengths[ids].tolist()):
            clips = [
                audio.resampled(self.base / self.items[i], rate, self.MAX_SECONDS)[:length]
                for i in ids
                if self.lengths[i] == length
            ]
            padded = [np.pad(clip, (0, length - len(clip))) for clip in clips]
            states = self.model(
                **self.extractor(padded, sampling_rate=rate, return_tensors="pt").to(self.device)
            ).last_hidden_state
            # Whisper pads every clip to a fixed time; only the clip's own frames count.
            share = length / getattr(self.extractor, "n_samples", length)
            vectors.append(states[:, : max(1, round(share * states.shape[1]))].mean(1))
        return torch.cat(vectors)


ENCODERS = {"text": TextEncoder, "image": ImageEncoder, "audio": AudioEncoder}
