"""Properties such as brightness or length that alone tell a class, which a model can go by."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from forgetting.analysis.quality.shortcuts import Stretch, telling_stretches
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Check, Findings, Sentence

MAX_NAMED = 3
# By the measured property: its name for people, and its unit.
NAMES = {
    "brightness": ("brightness", " of 255"),
    "highlights": ("brightness of the lightest parts", " of 255"),
    "contrast": ("contrast", " of 255"),
    "colourfulness": ("colourfulness", " of 255"),
    "sharpness": ("sharpness", ""),
    "width": ("image width", " pixels"),
    "height": ("image height", " pixels"),
    "aspect ratio": ("aspect ratio", ""),
    "loudness": ("loudness", " of full scale"),
    "duration": ("duration", " seconds"),
    "sample rate": ("sample rate", " Hz"),
    "length": ("text length", " characters"),
}
SAME_TYPE = {".jpeg": ".jpg", ".tiff": ".tif", ".aiff": ".aif"}
ADVICE = (
    "Unless that will hold for new data too, the accuracy flatters the model. Collect or process "
    "all classes in the same way."
)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _in_words(stretch: Stretch, unit: str) -> str:
    low, high = _number(stretch.low), _number(stretch.high)
    if np.isinf(stretch.low):
        return f"at most {high}{unit}"
    if np.isinf(stretch.high):
        return f"at least {low}{unit}"
    return f"{low}{unit}" if low == high else f"between {low} and {high}{unit}"


def _candidates(evidence: Evidence) -> Iterator[tuple[str, str, Stretch]]:
    """A property's name, the values that tell a class in words, and the shares that have them."""
    examples, found = evidence.examples, evidence.properties
    train = examples.split(None)[0]
    labels = examples.labels[train]
    if "width" in found:
        found = found | {"aspect ratio": found["width"] / found["height"]}
    if examples.kind != "text" and examples.items:
        suffixes = (PurePath(examples.items[index]).suffix.lower() for index in train)
        types = np.array([SAME_TYPE.get(suffix, suffix) for suffix in suffixes])
        for suffix in sorted(set(types.tolist()) - {""}):
            for stretch in telling_stretches(types == suffix, labels):
                yield "file type", suffix if stretch.high else f"not {suffix}", stretch
    for key, (name, unit) in NAMES.items():
        for stretch in telling_stretches(found[key][train], labels) if key in found else []:
            yield name, _in_words(stretch, unit), stretch


def find(evidence: Evidence) -> Findings:
    best: dict[int, tuple[str, str, Stretch]] = {}
    for candidate in sorted(_candidates(evidence), key=lambda found: -round(found[2].gap, 2)):
        best.setdefault(candidate[2].label, candidate)
    classes = evidence.examples.classes
    shortcuts: list[dict[str, Any]] = []
    sentences = []
    # Of two classes, what tells one tells the other.
    for name, values, stretch in list(best.values())[: 1 if len(classes) == 2 else None]:
        label, accuracy = classes[stretch.label], round(50 + 50 * stretch.gap, 1)
        shortcuts.append({"property": name, "label": label, "balanced_accuracy": accuracy})
        headline = (
            f"A shortcut: the {name} alone tells the class '{label}'. It is {values} for "
            f"{stretch.own:.0%} of its examples, and for {stretch.others:.0%} of the others."
        )
        sentences.append(Sentence("caveat", headline, ADVICE))
    if len(sentences) > MAX_NAMED:
        headline = f"Further classes with a shortcut: {len(sentences) - MAX_NAMED:,}"
        sentences[MAX_NAMED:] = [Sentence("caveat", headline, "summary.json names them.")]
    return Findings({"shortcuts": shortcuts}, sentences)


CHECK = Check("shortcuts", ("measures",), find, counts=("shortcuts",))
