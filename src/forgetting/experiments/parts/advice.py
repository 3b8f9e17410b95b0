"""The pruning advice in words, for the terminal and the page alike."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from forgetting.analysis.recommendation import TOO_MUCH
from forgetting.auditing.summary import Summary
from forgetting.config.pasting import command
from forgetting.config.presets import merge
from forgetting.config.settings import Settings, validate
from forgetting.experiments.recommendation import COPIED, TOO_WIDE, UNLEARNED
from forgetting.experiments.removal_loss import MEASURES

WIDEST = 10  # times the tolerance; a wider one is not worth suggesting
WEAKER = 3  # points below the audit's models, from which the retrained one is no stand-in for them
SHIFTED = 1.25  # times a class's share, from which its growth is worth a sentence


class Statement(NamedTuple):
    headline: str
    detail: str = ""
    command: str = ""


REFUSALS = {
    UNLEARNED: Statement(
        "No removal can be judged.",
        "Even on all the data, the model does no better than guessing. Try another model, or more "
        "epochs for a network.",
    ),
    COPIED: Statement(
        "No removal can be judged on this test split.",
        "Take its copies of training examples out, and run this again.",
    ),
}


def _points(value: float) -> str:
    return f"{value:g} point{'' if value == 1 else 's'}"


def _duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def _change(row: pd.Series, name: str) -> str:
    """Such as "accuracy falls by 0.21 points (at worst it falls by 0.64)"."""
    mean, bound = row[name], row[f"{name}_bound"]
    change = f"{MEASURES[name]} {'falls' if mean > 0 else 'rises'} by {abs(mean):.2f} points"
    if bound >= 100:
        return change
    return f"{change} (at worst, it {'falls' if bound > 0 else 'rises'} by {abs(bound):.2f})"


@dataclass
class Advice:
    found: pd.Series  # the row of the table `recommendation`
    losses: pd.DataFrame  # the table `removal_loss`, indexed by percentage
    settings: Settings
    audit: Summary
    model: str

    @property
    def units(self) -> str:
        """That count as independent."""
        return "groups" if self.audit["folds"] == "group" else "examples"

    def prune_again(self, **changes: Any) -> str:
        return command("prune", validate(merge(self.settings.model_dump(), changes)))

    def _cost(self, percent: float) -> str:
        plain, balanced = (_change(self.losses.loc[percent], name) for name in MEASURES)
        return f"{plain.capitalize()}, and {balanced}.{self._worst_class(percent)}"

    def _worst_class(self, percent: float) -> str:
        name, change = self.losses.loc[percent, ["worst_class", "worst_class_change"]]
        return f" The class '{name}' loses most: {-change:.1f} points." if change < -0.05 else ""

    def _shift(self, percent: float) -> str:
        name, before, after = self.losses.loc[percent, ["grown_class", "share_before", "share"]]
        if after < SHIFTED * before:
            return ""
        return (
            f" The class '{name}' grows from {before:.3g}% to {after:.3g}% of the examples, so "
            "recalibrate any probabilities that you need."
        )

    def _basis(self) -> Statement:
        accuracy, balanced = self.losses.loc[0, ["accuracy", "balanced_accuracy"]]
        detail = (
            f"On all the data, its accuracy is {accuracy:.1f}%, and its balanced accuracy "
            f"{balanced:.1f}%."
        )
        if self.audit["folds"] == "time":
            detail += " It was tested on your later periods; a period after those can lose more."
        return Statement(f"This advice is for one model: {self.model}.", detail)

    def _weakness(self) -> list[Statement]:
        ours, audits = self.losses.loc[0, "accuracy"], self.audit["accuracy"]
        if ours > audits - WEAKER:
            return []
        headline = f"The retrained model scores only {ours:.1f}%, and the audit's {audits:.1f}%."
        return [Statement(headline, "A better model may lose more than this one does.")]

    def _refusal(self) -> Statement | None:
        if self.found["verdict"] != TOO_WIDE:
            return REFUSALS.get(self.found["verdict"])
        widest = self.found["widest_tolerance"]
        return Statement(
            f"No removal can be judged with a tolerance of {_points(self.found['tolerance'])}.",
            "That is too much of the model's lead over guessing. Use a better model, or at most:",
            self.prune_again(removal={"tolerance": widest}),
        )

    def _saving(self, percent: float) -> str:
        row, everything = self.losses.loc[percent], self.losses.loc[0]
        took, before = _duration(row["seconds"]), _duration(everything["seconds"])
        return (
            f"That leaves {row['kept']:,} of {everything['kept']:,} training examples, and "
            f"training took {took} in place of {before}."
        )

    def _decision(self) -> Statement:
        percent, tolerance = self.found["percent"], _points(self.found["tolerance"])
        if percent:
            name = f"{self.found['strategy']}-{percent:g}"
            return Statement(
                f"You can remove {percent:g}% of the training examples, and lose at most "
                f"{tolerance}.",
                f"{self._cost(percent)} {self._saving(percent)}{self._shift(percent)} "
                "To write the smaller dataset:",
                command("export", self.settings, "--subset", name, "--to", f"pruned-{percent:g}"),
            )
        if self.found["verdict"] == TOO_MUCH:
            least = self.found["assessed_percent"]
            headline = f"Keep all the data: removing even {least:g}% loses more than {tolerance}."
            return Statement(headline, f"{self._cost(least)} {self._saving(least)}")
        return Statement(f"Too little evidence: any removal might lose more than {tolerance}.")

    def _estimate(self) -> Statement:
        percent, estimated = self.found["percent"], self.found["estimated_percent"]
        possible = self.found["possible_percent"]
        shown = estimated or self.found["assessed_percent"]
        amount = f"{estimated:g}" if estimated else f"under {shown:g}"
        headline = (
            f"The best estimate is that {amount}% can go; the true limit may be anywhere from "
            f"{percent:g} to {possible:g}%."
        )
        if shown == percent:
            return Statement(headline)
        cost = self._cost(shown)
        detail = f"With {shown:g}% removed, {cost[0].lower()}{cost[1:]} {self._saving(shown)}"
        return Statement(headline, detail)

    def _obstacle(self, row: pd.Series) -> Statement:
        """Why that percentage, the first after the confirmed ones, is not among them."""
        found, percent = self.found, row.name
        if row["verdict"] == TOO_MUCH:
            name = max(MEASURES, key=lambda name: row[f"{name}_low"])
            return Statement(f"Removing {percent:g}% loses too much: {_change(row, name)}.")
        if found["smallest_class_examples"] < found["needed_per_class"]:
            return Statement(
                f"{percent:g}% is not confirmed: balanced accuracy has too few {self.units}.",
                f"The class '{found['smallest_class']}' has {found['smallest_class_examples']:,} "
                f"to test on, and this tolerance needs at least {found['needed_per_class']:,}, "
                "and usually far more.",
            )
        name = max(MEASURES, key=lambda name: row[f"{name}_bound"])
        bound, room = row[f"{name}_bound"], found["tolerance"] - row[name]
        if bound >= 100:
            return Statement(
                f"{percent:g}% is not confirmed: {MEASURES[name]} could not be bounded."
            )
        headline = (
            f"{percent:g}% is not confirmed: {MEASURES[name]} may fall by {bound:.2f} points."
        )
        if room <= 0:
            return Statement(headline, f"The measured loss is {row[name]:.2f}.")
        times = ((bound - row[name]) / room) ** 2
        amount = f"about {max(1.1, times):.1f}" if times < 10 else "over ten"
        return Statement(headline, f"To confirm it would take {amount} times as many {self.units}.")

    def _ways_on(self, following: float) -> list[Statement]:
        ways, goal = [], max(following, self.found["estimated_percent"])
        if count := self.found["suggested_seeds"]:
            seeds = sorted(self.settings.seeds)
            seeds += range(seeds[-1] + 1, seeds[-1] + 1 + count - len(seeds))
            again = self.prune_again(seeds=seeds)
            ways.append(Statement(f"More seeds may confirm {following:g}%:", command=again))
        # Every step on the way has to pass.
        steps = self.losses.loc[following:goal, [f"{name}_bound" for name in MEASURES]]
        enough = math.floor(10 * steps.max(axis=None) + 1) / 10
        if enough <= min(self.found["widest_tolerance"], WIDEST * self.found["tolerance"]):
            headline = (
                f"If you can afford to lose {_points(enough)}, this should confirm {goal:g}%."
            )
            detail = f"That covers each step up to it.{self._worst_class(goal)}"
            ways.append(
                Statement(headline, detail, self.prune_again(removal={"tolerance": enough}))
            )
        return ways

    def _beyond(self) -> list[Statement]:
        """What lies above the confirmed percentage."""
        percent = self.found["percent"]
        further = self.losses[self.losses.index > percent]
        if further.empty:
            return [Statement(f"Nothing above {percent:g}% was tried.")]
        said = [self._estimate()] if self.found["possible_percent"] > percent else []
        if self.found["verdict"] != TOO_MUCH:
            said.append(self._obstacle(further.iloc[0]))
        return said + self._ways_on(further.index[0])

    @property
    def is_judged(self) -> bool:
        return not self._refusal()

    def statements(self) -> tuple[list[Statement], list[Statement]]:
        """Cautions; and then the decision, and what follows it."""
        if refusal := self._refusal():
            return self._weakness(), [refusal, self._basis()]
        return self._weakness(), [self._decision(), self._basis(), *self._beyond()]
