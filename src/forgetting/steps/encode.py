"""Prepared examples → their vectors. Only those that no earlier state had are encoded."""

import logging
import shutil
from pathlib import Path

import numpy as np

from forgetting.config import paths
from forgetting.config.specs import Machine, Vectors, Weights
from forgetting.core import store
from forgetting.data import earlier
from forgetting.data.dataset import Prepared, chunks, load_examples, load_inputs, write_inputs
from forgetting.data.earlier import Stock
from forgetting.data.encoders import hub
from forgetting.data.examples import Examples
from forgetting.data.sources.images import is_small
from forgetting.steps.call import Call

log = logging.getLogger(__name__)


def _fingerprints(spec: Vectors, examples: Examples, prepared: np.ndarray) -> np.ndarray:
    survey = spec.data.survey
    if survey.kind == "text":
        contents = (text.encode() for text in examples.items)
    elif not examples.items:
        contents = (image.tobytes() for image in prepared)
    elif len(examples.fingerprints):
        contents = (of_file.tobytes() for of_file in examples.fingerprints)
    else:  # as 0.1.0 prepared them
        contents = (f"{survey.content} {index}".encode() for index in range(len(prepared)))
    found = earlier.fingerprints(contents, (spec.weights, survey.levels, is_small(survey)))
    return np.where(examples.usable, found, earlier.UNKNOWN)


def _encoded(
    spec: Vectors, data: Prepared, wanted: np.ndarray, checkpoint: Path, machine: Machine
) -> Stock:
    """Each of the fingerprints once, so that copies get the very same vector."""
    from forgetting.data.encoders.encode import encode_examples  # these import torch
    from forgetting.training import devices

    distinct, first = np.unique(wanted, return_index=True)
    ids = np.sort(first[distinct != earlier.UNKNOWN])
    with devices.claim(machine) as device, hub.quiet():
        bfloat16 = device.type == "cpu" and devices.hardware(device).bfloat16
        vectors, cuts = encode_examples(
            spec, data, ids, device, bfloat16, checkpoint, machine.checkpoint_seconds
        )
    about = {"width": vectors.shape[1], "cuts": cuts}
    return Stock(about, vectors, earlier.rows_of(wanted, wanted[ids]))


def _write(stocks: list[Stock], prepared: np.ndarray, output: Prepared) -> None:
    """A table's other features come first. An example that is left out gets zeros."""
    count, width = len(prepared), stocks[0].about["width"]

    def block(part: slice) -> np.ndarray:
        vectors = np.zeros((len(prepared[part]), width), np.float32)
        for stock in stocks:
            rows = stock.rows[part]
            vectors[rows >= 0] = stock.inputs[rows[rows >= 0], -width:]
        features = [prepared[part]] if prepared.ndim == 2 else []
        return np.hstack([*features, vectors], dtype=np.float32)

    write_inputs(output, count, map(block, chunks(count, width)))


def download(call: Call[Weights]) -> None:
    hub.download(call.spec)
    store.save(call.output, vars(call.spec))


def encode(call: Call[Vectors]) -> None:
    if all(path.exists() for path in call.outputs):
        return
    spec, data, output = call.spec, call.data, Prepared(*call.outputs)
    prepared, checkpoint = load_inputs(data), paths.checkpoint(output.about)
    wanted = missing = _fingerprints(spec, load_examples(data), prepared)
    stocks = []
    if before := earlier.find(output, wanted):
        stocks.append(before)
        missing = np.where(before.rows >= 0, earlier.UNKNOWN, wanted)
        new, usable = (np.sum(found != earlier.UNKNOWN) for found in (missing, wanted))
        log.warning("Encoding only what is new: %d of %d examples.", new, usable)
    if (missing != earlier.UNKNOWN).any():
        stocks.append(_encoded(spec, data, missing, checkpoint, call.machine))
    _write(stocks, prepared, output)
    cuts = np.sum([np.where(s.rows >= 0, s.about["cuts"][s.rows], 0) for s in stocks], axis=0)
    about = {"fingerprints": wanted, "width": stocks[0].about["width"], "cuts": cuts}
    store.save(output.about, vars(spec.weights) | about | {"too_long": int(cuts.sum())})
    shutil.rmtree(checkpoint, ignore_errors=True)
