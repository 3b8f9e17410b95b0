"""Each example → a vector, in batches of like length, resumably."""

import logging
import shutil
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from forgetting.config import paths
from forgetting.config.specs import Vectors
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.core.progress import Progress
from forgetting.data.dataset import Prepared, chunks, load_inputs, write_inputs
from forgetting.data.encoders.image import ImageEncoder
from forgetting.data.encoders.speech import SpeechEncoder
from forgetting.data.encoders.text import TextEncoder

log = logging.getLogger(__name__)
GPU_BATCH_FACTOR = 8
ENCODERS = {"text": TextEncoder, "image": ImageEncoder, "audio": SpeechEncoder}


def batches(lengths: np.ndarray, budget: int) -> list[np.ndarray]:
    """Longest first, so that too little memory shows at once."""
    order, start, found = np.argsort(-lengths, kind="stable"), 0, []
    while start < len(order):
        found.append(order[start : start + max(1, budget // lengths[order[start]])])
        start += len(found[-1])
    return found


def _saved_parts(folder: Path) -> list[dict[str, np.ndarray]]:
    parts = []
    for path in sorted(folder.glob("*.pkl")):
        try:
            parts.append(store.read_pickle(path))
        except UserError:
            log.warning("Ignoring the damaged %s; its examples are encoded again.", path)
    return parts


def _write(vectors: np.ndarray, ids: np.ndarray, prepared: np.ndarray, output: Prepared) -> None:
    """A table's other features come first. An example that is left out gets any vector."""
    count = len(prepared)
    features = prepared if prepared.ndim == 2 else np.zeros((count, 0))
    rows_of = np.zeros(count, int)
    rows_of[ids] = range(len(ids))
    blocks = (
        np.hstack([features[rows], vectors[rows_of[rows]]], dtype=np.float32)
        for rows in chunks(count, vectors.shape[1])
    )
    write_inputs(output, count, blocks)


@torch.inference_mode()
def encode(
    spec: Vectors, data: Prepared, output: Prepared, device: torch.device, checkpoint_seconds: float
) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    encoder = ENCODERS[spec.data.survey.kind](spec, data, device)
    encoder.require_repeatable()
    checkpoint = paths.checkpoint(output.about)
    count, parts = len(encoder.lengths), _saved_parts(checkpoint)
    done = np.zeros(count, bool)
    for part in parts:
        done[part["ids"]] = True
    if parts:
        log.warning("Resuming with %d of %d examples encoded.", done.sum(), count)

    budget = encoder.budget * (1 if device.type == "cpu" else GPU_BATCH_FACTOR)
    pending = [ids for ids in batches(encoder.lengths, budget) if not done[ids].all()]
    fresh, saved = [], time.monotonic()
    progress = Progress("encoded", count, int(done.sum()))
    for ids in pending:
        fresh.append((ids, encoder(ids).cpu().numpy().copy()))
        progress.advance(len(ids))
        if time.monotonic() - saved >= checkpoint_seconds or ids is pending[-1]:
            part_ids, part_vectors = map(np.concatenate, zip(*fresh, strict=True))
            parts.append({"ids": part_ids, "vectors": part_vectors})
            store.save(checkpoint / f"{part_ids[0]}.pkl", parts[-1])
            fresh, saved = [], time.monotonic()

    vectors = np.empty((count, parts[0]["vectors"].shape[1]), np.float32)
    while parts:
        part = parts.pop()
        vectors[part["ids"]] = part["vectors"]
    _write(encoder.per_example(vectors), encoder.ids, load_inputs(data), output)
    store.save(
        output.about,
        {
            "encoder": spec.weights.encoder,
            "revision": spec.weights.revision,
            "too_long": encoder.too_long,
        },
    )
    shutil.rmtree(checkpoint, ignore_errors=True)
