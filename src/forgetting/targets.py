"""The files with fixed names, and what each is made from."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from forgetting import catalog, experiments
from forgetting.errors import NotApplicable, UserError, unknown
from forgetting.experiments import TABLES
from forgetting.plan import Plan
from forgetting.specs import RESULTS, Spec, specs_in

SORTED = RESULTS / "forgetting" / "sorted.pkl"
REPORT, PRUNING = RESULTS / "report.html", RESULTS / "pruning.html"
FIGURES = [name for name, entry in TABLES.items() if entry.has_figure]
SUBSET = r"(?P<strategy>[a-z0-9_]+)-(?P<percent>\d+(?:\.\d+)?)"


def table(name: str) -> Path:
    return RESULTS / "tables" / f"{name}.csv"


def figure(name: str) -> Path:
    return RESULTS / "figures" / f"{name}.png"


def subset(strategy: str, percent: float) -> Path:
    return RESULTS / "subsets" / f"{strategy}-{percent:g}.csv"


def parse_subset(path: Path) -> tuple[str, float]:
    match = re.fullmatch(SUBSET, path.stem)
    if not match or not 1 <= float(match["percent"]) < 100:
        raise UserError(
            f"{path}: a subset is named STRATEGY-PERCENT.csv, with from 1 to less than 100 removed."
        )
    return match["strategy"], float(match["percent"])


def sources(plan: Plan, target: Path) -> list[Spec | Path]:
    """The specs and other targets that `target` is made from directly."""
    name = target.stem
    if target.parent == RESULTS / "subsets":
        # Any percentage can be asked for, so this step draws its own subset if no run has.
        needs = experiments.subset(plan, *parse_subset(target))
        return [*specs_in([needs["subset"].scores, needs["data"]])]
    if target == SORTED:
        return [*specs_in(experiments.counts(plan))]
    if target == REPORT:
        tables = map(table, ("examples", "label_issues"))
        figures = map(figure, ("forgetting_histogram", "data_map"))
        encoding = [] if plan.settings.runs else [plan.vectors]
        return [*tables, *figures, *specs_in([experiments.examples(plan), encoding])]
    if target == PRUNING:
        subsets = [subset(*key) for key in plan.removal if key[1]]
        return [table("recommendation"), table("removal_curve"), figure("removal_curve"), *subsets]
    if target == figure(name) and name in FIGURES:
        pictures = [plan.data] if name == "example_gallery" else []
        # A curve comes with the runs behind it, and with the ranking that the authors' code reads.
        companions = {
            "removal_curve": [table("removal_runs"), SORTED],
            "noisy_labels": [table("flipped_labels")],
        }
        return [table(name), *pictures, *companions.get(name, [])]
    if target == table(name) and name in TABLES:
        return [*specs_in(TABLES[name].needs(plan))]
    raise UserError(unknown("target", str(target), map(str, ALL)))


def specs(plan: Plan, targets: Iterable[Spec | Path], pending_only: bool = False) -> Iterator[Spec]:
    """Every spec behind the targets, each after those that it is made from."""
    seen: set[Path] = set()

    def walk(item: Spec | Path) -> Iterator[Spec]:
        if isinstance(item, Path):
            for source in sources(plan, item):
                yield from walk(source)
        elif item.path not in seen:
            seen.add(item.path)
            if not (pending_only and item.finished):
                for source in item.inputs:
                    yield from walk(source)
                yield item

    for target in targets:
        yield from walk(target)


def applicable(plan: Plan, targets: Iterable[Path]) -> list[Path]:
    found = []
    for target in targets:
        with contextlib.suppress(NotApplicable):
            list(specs(plan, [target]))
            found.append(target)
    return found


ALL = [*map(table, TABLES), *map(figure, FIGURES), SORTED, REPORT, PRUNING]
GROUPS = {
    "all": [
        *map(figure, ("removal_curve", "forgetting_histogram", "noisy_labels")),
        table("examples"),
    ],
    "study": [*map(figure, FIGURES), table("examples")],
}


def everything(plan: Plan) -> list[Path]:
    """Targets that, between them, need every spec that this config can have."""
    return [*ALL, *(subset(name, 50) for name in catalog.strategies(plan.settings.scores))]


def require(plan: Plan, target: Path) -> None:
    try:
        list(specs(plan, [target]))
    except NotApplicable as error:
        raise UserError(f"This config cannot make {target}: {error}.") from error


def expand(plan: Plan, names: Iterable[str]) -> list[Path]:
    """The files that targets on a command line stand for. One that cannot be made is an error."""
    found = []
    for name in names:
        path = Path(name).absolute()
        path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        if name in GROUPS:
            found += applicable(plan, GROUPS[name])
        else:
            require(plan, path)
            found.append(path)
    return found
