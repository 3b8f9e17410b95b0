"""The `encode` step: each example → a vector, in batches of like length, resumably."""

import logging
import shutil
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from tqdm import tqdm

from forgetting import store
from forgetting.data.dataset import chunks, write_inputs
from forgetting.data.pretrained import ENCODERS
from forgetting.errors import UserError
from forgetting.specs import Vectors

log = logging.getLogger(__name__)
GPU_BATCH_FACTOR = 8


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


@torch.inference_mode()
def encode(spec: Vectors, device: torch.device, checkpoint_seconds: float) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    encoder = ENCODERS[spec.data.survey.kind](spec, device)
    count, parts = len(encoder.lengths), _saved_parts(spec.checkpoint)
    done = np.zeros(count, bool)
    for part in parts:
        done[part["ids"]] = True
    if parts:
        log.warning("Resuming with %d of %d examples encoded.", done.sum(), count)

    budget = encoder.budget * (1 if device.type == "cpu" else GPU_BATCH_FACTOR)
    pending = [ids for ids in batches(encoder.lengths, budget) if not done[ids].all()]
    fresh, saved = [], time.monotonic()
    with tqdm(
        total=count, initial=done.sum(), desc="Encoding", unit=" examples", mininterval=5
    ) as bar:
        for ids in pending:
            fresh.append((ids, encoder(ids).cpu().numpy().copy()))
            bar.update(len(ids))
            if time.monotonic() - saved >= checkpoint_seconds or ids is pending[-1]:
                parts.append(
                    dict(
                        zip(
                            ("ids", "vectors"),
                            map(np.concatenate, zip(*fresh, strict=True)),
                            strict=True,
                        )
                    )
                )
                store.save(spec.checkpoint / f"{fresh[0][0][0]}.pkl", parts[-1])
                fresh, saved = [], time.monotonic()

    vectors = np.empty((count, parts[0]["vectors"].shape[1]), np.float32)
    while parts:
        part = parts.pop()
        vectors[part["ids"]] = part["vectors"]
    write_inputs(spec, count, (vectors[rows] for rows in chunks(count, vectors.shape[1])))
    store.save(
        spec.path,
        {
            "encoder": spec.weights.encoder,
            "revision": spec.weights.revision,
            "too_long": encoder.too_long,
        },
    )
    shutil.rmtree(spec.checkpoint, ignore_errors=True)
