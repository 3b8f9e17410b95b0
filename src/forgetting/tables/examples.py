"""Tables with a row per example."""

import numpy as np
import pandas as pd

from forgetting import store
from forgetting.analysis import audit
from forgetting.data.dataset import load_examples
from forgetting.errors import UserError
from forgetting.plan import Plan
from forgetting.scoring import SUMMED, ScoreTable, load_scores
from forgetting.specs import Data, Scores, Subset
from forgetting.subsets import choose


def identities(data: Data | None, scores: ScoreTable | None = None) -> pd.DataFrame:
    """`id`, `name` and `label` of every training example, from the data or else from the runs."""
    if data is None:
        assert scores
        labels = np.where(scores.labels < 0, "", scores.labels.astype(str))
        return pd.DataFrame({"id": scores.ids, "name": "", "label": labels})
    examples = load_examples(data)
    count = examples.num_train
    labels = np.array(examples.classes, object)[examples.labels[:count]]
    if scores:
        if len(scores.ids) != count:
            raise UserError(
                f"The runs have {len(scores.ids)} examples, but {data.source} has {count}. They "
                "must be the same examples in the same order; or leave `dataset` unset."
            )
        # The user's loop may number the classes in another way, but must group examples alike.
        pairs = (
            pd.DataFrame({"theirs": scores.labels, "ours": labels})
            .query("theirs >= 0")
            .drop_duplicates()
        )
        if pairs["theirs"].duplicated().any() or pairs["ours"].duplicated().any():
            raise UserError(
                f"The runs' labels are not those of {data.source}; is the order of examples the "
                "same?"
            )
    return pd.DataFrame({"id": np.arange(count), "name": examples.names[:count], "label": labels})


def examples(plan: Plan, scores: Scores, data: Data | None) -> pd.DataFrame:
    table = load_scores(scores)
    columns = {name: table[name] for name in table.per_run}
    return identities(data, table).assign(**columns).astype(dict.fromkeys(SUMMED, "Int64"))


def label_issues(plan: Plan, scores: Scores, data: Data | None) -> pd.DataFrame:
    table = load_scores(scores)
    issues = identities(data, table)
    rivals = audit.most_common(np.nan_to_num(table.per_run["usual_rival"], nan=-1).astype(int))
    class_names = dict(zip(table.labels.tolist(), issues["label"], strict=True)) | {-1: ""}
    issues["suggested_label"] = [class_names.get(rival, str(rival)) for rival in rivals.tolist()]
    issues["suspicion"], issues["flagged"] = audit.judge(table["focused_margin"], table.labels)
    return issues.sort_values("suspicion", ascending=False, kind="stable")


def subset_file(subset: Subset, data: Data | None) -> pd.DataFrame:
    recorded = load_scores(subset.scores) if subset.scores and not subset.holdout else None
    kept = identities(data, recorded)
    ids = store.read_pickle(subset.path)["ids"] if subset.finished else choose(subset)
    is_kept = kept["id"].isin(ids)
    kept["held_out"] = False
    if subset.holdout:
        kept.loc[load_examples(subset.data).split(subset.holdout)[1], "held_out"] = True
    return kept[is_kept | kept["held_out"]]


def example_gallery(plan: Plan, scores: Scores, data: Data) -> pd.DataFrame:
    table = examples(plan, scores, data).dropna(subset="forgetting_count")
    table = table.sample(frac=1, random_state=0).sort_values("forgetting_count", kind="stable")
    classes = load_examples(data).classes
    by_class, size = table.groupby("label"), plan.settings.study.gallery_size
    least, most = by_class.head(size), by_class.tail(size)[::-1]
    gallery = pd.concat(
        [least.assign(group="least forgotten"), most.assign(group="most forgotten")]
    )
    gallery = gallery.sort_values(
        "label", key=lambda labels: labels.map(classes.index), kind="stable"
    )
    return gallery[["group", "id", "name", "label", "forgetting_count"]]


def data_map(plan: Plan, scores: Scores) -> pd.DataFrame:
    table = load_scores(scores)
    columns = {name: table[name] for name in ("confidence", "variability", "correctness")}
    return pd.DataFrame({"id": table.ids, **columns}).dropna()
