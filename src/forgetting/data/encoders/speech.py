"""Sound → vectors."""

import numpy as np
import torch
import transformers
from torch import Tensor

from forgetting.config.specs import Vectors
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared
from forgetting.data.encoders.pretrained import Encoder
from forgetting.data.sources import audio
from forgetting.data.sources.own import files_of


class SpeechEncoder(Encoder):
    """The mean of the middle layer over time. Later layers specialise in the model's own task."""

    main_input = ("input_values", "input_features")
    budget, gpu_budget = 16_000 * 8, 16_000 * 64
    gains_from_bfloat16 = False  # unmeasured
    MAX_SECONDS = 30
    STEP_SECONDS = 0.1

    def __init__(
        self, spec: Vectors, data: Prepared, ids: np.ndarray, device: torch.device
    ) -> None:
        super().__init__(spec, data, ids, device)
        self.extractor = self.load(transformers.AutoFeatureExtractor)
        stack = getattr(self.model, "encoder", self.model)
        if not hasattr(stack, "layers"):
            raise UserError(f"{self.name} is not a speech model like wav2vec2, HuBERT or Whisper.")
        stack.layers = stack.layers[: max(1, len(stack.layers) // 2)]
        self.file = files_of(spec.data, self.examples)
        seconds = np.array([audio.seconds(self.file(index)) for index in self.ids.tolist()])
        # Whisper's extractor cuts at a number of seconds, and AST's at one of 10 ms frames.
        frames = getattr(self.extractor, "max_length", None) or np.inf
        own_limit = getattr(self.extractor, "chunk_length", None) or frames / 100
        self.max_seconds = min(self.MAX_SECONDS, own_limit)
        self.is_cut = seconds > self.max_seconds
        # Some models cannot mask padding. Each clip is padded to a whole step and batched only
        # with its equals, so that its vector never depends on its neighbours.
        steps = np.ceil(seconds.clip(max=self.max_seconds) / self.STEP_SECONDS).astype(int)
        self.lengths = steps * round(self.STEP_SECONDS * self.extractor.sampling_rate)

    def __call__(self, inputs: np.ndarray) -> Tensor:
        rate, vectors = self.extractor.sampling_rate, []
        for length in dict.fromkeys(self.lengths[inputs].tolist()):
            clips = [
                audio.resampled(self.file(int(self.ids[i])), rate, self.max_seconds)[:length]
                for i in inputs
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
