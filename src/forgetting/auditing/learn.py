"""The verdicts on the labels as given, and a review → the verdicts on what is left."""

import numpy as np
from scipy.special import expit, logit

from forgetting.analysis.labels import lessons, spot_check
from forgetting.analysis.labels.verdict import LEAST_FLAGGED, flags
from forgetting.config.specs import Judging
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import load_examples, load_inputs
from forgetting.data.examples import Examples
from forgetting.data.points import as_points, principal_components
from forgetting.steps.call import Call
from forgetting.steps.verdicts import Verdicts, load_verdicts

MAX_VALUES = 100_000_000
COMPONENTS = 64
DOUBT = 0.005  # is left either way, as the noise model cannot see errors that are consistent


def _in_order_of(suspicion: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The same values, dealt out by the new odds, so that they keep their units."""
    judged, dealt = np.flatnonzero(np.isfinite(odds)), suspicion.copy()
    order = np.lexsort((suspicion[judged], odds[judged]))
    dealt[judged[order]] = np.sort(suspicion[judged])
    return dealt


def points_of(verdicts: Verdicts, examples: Examples, inputs: np.ndarray) -> np.ndarray:
    """A row for each example that was judged. No review changes them."""
    is_judged = np.zeros(len(inputs), bool)
    for name, judged in verdicts.splits.items():
        is_judged[examples.span(name)] = np.isfinite(judged.wrong_probability)
    if not is_judged.any():
        return np.zeros((0, 0))
    points = as_points(inputs, np.flatnonzero(is_judged), False, MAX_VALUES)
    return principal_components(points, COMPONENTS)


def _rank_again(
    verdicts: Verdicts, examples: Examples, points: np.ndarray, sampled: np.ndarray
) -> None:
    """`sampled` are the spot check's reviewed examples."""
    spans = {name: examples.span(name) for name in verdicts.splits}
    odds = np.full(len(examples.labels), np.nan)
    for name, judged in verdicts.splits.items():
        odds[spans[name]] = logit(DOUBT + (1 - 2 * DOUBT) * judged.wrong_probability.astype(float))
    ids = np.flatnonzero(np.isfinite(odds))
    if not len(reviewed := np.flatnonzero(examples.trusted[ids])):
        return
    given, new, suggested = examples.given_labels[ids], odds.copy(), np.full(len(odds), -1)
    corrected = np.where(examples.trusted[ids], examples.labels[ids], given)
    wrong = corrected != given
    if len(sample := np.flatnonzero(np.isin(ids, sampled) & examples.trusted[ids])):
        new[ids] = lessons.recalibrated(new[ids], sample, wrong[sample])
    new[ids] = lessons.by_look_alikes(new[ids], points, given, reviewed, wrong[reviewed])
    suspect = np.flatnonzero(expit(new[ids]) > LEAST_FLAGGED)
    suggested[ids[suspect]] = lessons.nearest_corrections(points, given, corrected, suspect)
    for name, judged in verdicts.splits.items():
        after, taught = new[spans[name]], suggested[spans[name]]
        # Where the model agreed with the label, its next best class is no suggestion.
        judged.rival = np.where((judged.suspicion < 0) & (taught >= 0), taught, judged.rival)
        judged.suspicion = _in_order_of(judged.suspicion, after)
        judged.wrong_probability = np.where(examples.reviewed[spans[name]], 0, expit(after))
        judged.flagged = flags(judged.wrong_probability)


def _count(verdicts: Verdicts, examples: Examples, sample: spot_check.Sample) -> None:
    """What is still wrong. A removal may have taken a wrong label, and a bulk action made one."""
    train, span = verdicts.train, examples.span("train")
    is_changed, is_trusted = (
        (examples.labels != examples.given_labels)[span],
        examples.trusted[span],
    )
    verdicts.corrected = int(np.sum(is_changed & is_trusted))
    if not verdicts.checked:
        train.wrong_high = max(train.wrong_high - verdicts.corrected, int(train.flagged.sum()))
        return
    ids = sample.ids[: verdicts.checked]
    verdicts.unseen = int(np.sum(~is_trusted[ids]))
    low, high = spot_check.count(
        sample, (is_trusted & is_changed)[ids], (is_trusted & ~is_changed)[ids]
    )
    in_bulk = int(np.sum(is_changed & ~is_trusted & examples.usable[span]))
    unknown = int(np.sum(examples.usable[span] & ~is_trusted))
    train.wrong_low = min(max(0, low - int(is_changed.sum())), unknown)
    train.wrong_high = min(max(0, high - verdicts.corrected) + in_bulk, unknown)


def after_review(verdicts: Verdicts, examples: Examples, points: np.ndarray) -> Verdicts:
    sample = verdicts.spot_check
    verdicts.sample = sample.ids, sample.chances, sample.least_chance
    decided = examples.reviewed[sample.ids], examples.trusted[sample.ids]
    verdicts.checked = spot_check.reviewed_part(*decided)
    if verdicts.learned:
        _rank_again(verdicts, examples, points, sample.ids[: verdicts.checked])
    for name, judged in verdicts.splits.items():
        span = examples.span(name)
        judged.clear(examples.reviewed[span], removed=~examples.usable[span])
    verdicts.splits = {n: j for n, j in verdicts.splits.items() if np.isfinite(j.suspicion).any()}
    _count(verdicts, examples, sample)
    return verdicts


def learn(call: Call[Judging]) -> None:
    assert call.inputs.audit
    verdicts, examples = load_verdicts(call.inputs.audit), load_examples(call.data)
    with single_threaded_products():
        points = points_of(verdicts, examples, load_inputs(call.inputs.vectors or call.data))
        after_review(verdicts, examples, points).save(call.output)
