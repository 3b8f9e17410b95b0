"""Where things are under results/."""

from pathlib import Path

RESULTS = Path("results")
STAMP = RESULTS / ".stamp"
SHOWN = RESULTS / "config.json"
PREVIOUS = RESULTS / "previous"
DATASETS = RESULTS / "datasets"
SORTED = RESULTS / "forgetting" / "sorted.pkl"


def table(name: str) -> Path:
    return RESULTS / "tables" / f"{name}.csv"


def figure(name: str) -> Path:
    return RESULTS / "figures" / f"{name}.png"


def page(name: str) -> Path:
    return RESULTS / f"{name}.{'json' if name == 'summary' else 'html'}"


def subset(strategy: str, percent: float) -> Path:
    return RESULTS / "subsets" / f"{strategy}-{percent:g}.csv"


def checkpoint(output: Path) -> Path:
    """Where an unfinished run or encoding is saved. It is no output, which Snakemake would wipe."""
    _, kind, *below = output.parts
    inside = RESULTS.joinpath("checkpoints", *below)
    return inside.with_suffix(".pt") if kind == "runs" else inside.parent


def checkpoints(output: Path) -> list[Path]:
    """Those that exist. A run has one for each fold that it holds out."""
    saved = checkpoint(output)
    return [*saved.parent.glob(f"{saved.stem}.*.pt"), *filter(Path.exists, [saved])]
