"""What `forgetting.audit` returns."""

import html
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forgetting.api.given import Corrected, Given
from forgetting.api.supplied import review_file
from forgetting.auditing.checks import TABLES
from forgetting.auditing.summary import Summary, for_terminal
from forgetting.config import paths
from forgetting.config.specs import Data
from forgetting.core import csv, home
from forgetting.data.dataset import Prepared, load_examples
from forgetting.data.examples import Examples
from forgetting.steps import correct, export
from forgetting.workflow import ownership
from forgetting.workflow.study import Study

ROWS_SHOWN = 10


@dataclass
class _Origin:
    given: Given
    spec: Data
    files: Prepared
    examples: Examples
    results: Path


@dataclass(repr=False)
class Audit:
    """Each table has the index of the data, or else each example's id."""

    tables: dict[str, pd.DataFrame]  # by the names of their files under tables/
    summary: Summary
    report: Path  # this audit's own page, which no later audit replaces
    _origin: _Origin = field(repr=False)

    @property
    def issues(self) -> pd.DataFrame:
        """A row per training example, in the order given."""
        return self.tables["label_issues"]

    @property
    def duplicates(self) -> pd.DataFrame:
        """A row per member of a group of copies."""
        return self.tables["duplicates"]

    @property
    def outliers(self) -> pd.DataFrame:
        """A row per example, the strangest first."""
        return self.tables["outliers"]

    @property
    def quality(self) -> pd.DataFrame:
        """A row per problem of an example, the worst first."""
        return self.tables["quality"]

    def corrected(self, decisions: Any) -> Any:
        """The data in the form that it came in, with a review applied. Your own is not changed.

            surest = found.issues.query("wrong_probability > 0.9")
            better = found.corrected(surest.assign(corrected_label=surest["suggested_label"]))

        `decisions` is a review's file, or rows of one of the tables with a `corrected_label` or a
        `decision`, such as "remove". For a path, it returns the path of a new copy.
        """
        origin = self._origin
        with home.using(origin.results):
            rows = correct.read_review(path := review_file(decisions))
            name = "the decisions" if isinstance(decisions, pd.DataFrame) else str(path)
            examples = correct.apply(rows, origin.examples, name, correct.mark_of(origin.spec))
            changes = export.changes_of(examples, pruned=np.zeros(0, int))
            return origin.given.corrected(Corrected(origin.spec, origin.files, examples, changes))

    def __repr__(self) -> str:
        return "\n".join([*for_terminal(self.summary), str(self.report)])

    def _repr_html_(self) -> str:
        lines = "".join(f"<li>{html.escape(line)}</li>" for line in for_terminal(self.summary))
        flagged = self.issues[self.issues["flagged"]].sort_values("suspicion", ascending=False)
        columns = flagged.columns.intersection(
            ["text", "label", "suggested_label", "wrong_probability"]
        )
        with pd.option_context("display.max_colwidth", 200):
            table = flagged[columns].head(ROWS_SHOWN).to_html(float_format="{:.2f}".format)
        worst = f"<p>The most suspect labels:</p>{table}" if len(flagged) else ""
        page = f"<p>Review them in <code>{html.escape(str(self.report))}</code></p>"
        return f"<ul>{lines}</ul>{worst}{page}"


def _table(name: str, examples: Examples, index: pd.Index) -> pd.DataFrame:
    table = csv.read(paths.table(name))
    if "split" not in table:  # it ranks the examples of one split
        table = table.sort_values("id")
        if name != "label_issues":
            table.insert(0, "split", "test")
    starts = {split: examples.span(split).start for split in examples.splits}
    positions = table["id"] + (table["split"].map(starts) if "split" in table else 0)
    return table.set_axis(index[positions.to_numpy(int)])


def result_of(study: Study, given: Given) -> Audit:
    files = Prepared(*study.plan.data.offered)
    examples, report = load_examples(files), study.job(paths.page("report"))
    linked = [job.path for job in report.sources if job.step == "table"]
    index = given.index_of(examples)
    tables = {
        path.stem: _table(path.stem, examples, index) for path in linked if path.stem in TABLES
    }
    page = ownership.copy([report.path, *linked], paths.pages() / study.name)
    origin = _Origin(given, study.plan.data.spec, files, examples, home.results().resolve())
    return Audit(tables, json.loads(paths.page("summary").read_bytes()), page.resolve(), origin)
