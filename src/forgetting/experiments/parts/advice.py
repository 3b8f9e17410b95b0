"""The pruning advice in words, for the terminal and the page alike."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from forgetting.analysis.recommendation import TOO_MUCH
from forgetting.config.pasting import command
from forgetting.config.presets import merge
from forgetting.config.settings import Settings, validate
from forgetting.experiments.recommendation import COPIED, UNLEARNED
from forgetting.experiments.removal_loss import MEASURES

WIDEST = 10  # times the tolerance; a wider one is not worth suggesting


class Statement(NamedTuple):
    headline: str
    detail: str = ""
    command: str = ""


REFUSALS = {
    UNLEARNED: Statement(
        "No removal can be judged.",
        "Even on all the data, the model does no better than guessing. Try more epochs or another "
        "model.",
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
    units: str  # that count as independent: examples or groups

    def prune_again(self, **changes: Any) -> str:
        return command("prune", validate(merge(self.settings.model_dump(), changes)))

    def _cost(self, percent: float) -> str:
        plain, balanced = (_change(self.losses.loc[percent], name) for name in MEASURES)
        return f"{plain.capitalize()}, and {balanced}."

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
                f"{self._cost(percent)} {self._saving(percent)} To write the smaller dataset:",
                command("export", self.settings, "--subset", name, "--to", f"pruned-{percent:g}"),
            )
        if self.found["verdict"] == TOO_MUCH:
            least = self.found["assessed_percent"]
            headline = f"Keep all the data: removing even {least:g}% loses more than {tolerance}."
            return Statement(headline, f"{self._cost(least)} {self._saving(least)}")
        return Statement(f"No removal is confirmed to lose at most {tolerance}.")

    def _estimate(self) -> Statement:
        percent, estimated = self.found["percent"], self.found["estimated_percent"]
        possible = self.found["possible_percent"]
        shown = estimated or self.found["assessed_percent"]
        headline = (
            f"The best estimate is that {f'{estimated:g}' if estimated else f'under {shown:g}'}% "
            f"can go; the evidence allows {percent:g} to {possible:g}%."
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
                f"to test on, and this tolerance needs at least {found['needed_per_class']:,}.",
            )
        name = max(MEASURES, key=lambda name: row[f"{name}_bound"])
        headline = f"{percent:g}% is not confirmed: {_change(row, name)}."
        room = found["tolerance"] - row[name]
        if room <= 0 or row[f"{name}_bound"] >= 100:
            return Statement(headline)
        times = ((row[f"{name}_bound"] - row[name]) / room) ** 2
        amount = f"about {max(1.1, times):.1f}" if times < 10 else "over ten"
        return Statement(headline, f"To confirm it would take {amount} times as many {self.units}.")

    def _ways_on(self, following: float) -> list[Statement]:
        ways, goal = [], max(following, self.found["estimated_percent"])
        if count := self.found["suggested_seeds"]:
            seeds = sorted(self.settings.seeds)
            seeds += range(seeds[-1] + 1, seeds[-1] + 1 + count - len(seeds))
            again = self.prune_again(seeds=seeds)
            ways.append(Statement(f"More seeds may confirm {following:g}%:", command=again))
        bound = self.losses.loc[following:goal, [f"{name}_bound" for name in MEASURES]].max(
            axis=None
        )
        if bound < min(100, WIDEST * self.found["tolerance"]):
            enough = math.floor(10 * bound + 1) / 10
            again = self.prune_again(removal={"tolerance": enough})
            headline = (
                f"If you can afford to lose {_points(enough)}, this should confirm {goal:g}%:"
            )
            ways.append(Statement(headline, command=again))
        return ways

    def statements(self) -> list[Statement]:
        if refusal := REFUSALS.get(self.found["verdict"]):
            return [refusal]
        said, percent = [self._decision()], self.found["percent"]
        if self.found["possible_percent"] > percent:
            said.append(self._estimate())
        further = self.losses[self.losses.index > percent]
        if further.empty:
            return [*said, Statement("That is the most that was tried.")]
        if self.found["verdict"] != TOO_MUCH:
            said.append(self._obstacle(further.iloc[0]))
        return said + self._ways_on(further.index[0])
