"""Where things are under results/."""

from pathlib import Path

from forgetting.core.home import results

CONFIG = "config.json"  # says which config the files with fixed names show


def shown() -> Path:
    return results() / CONFIG


def previous() -> Path:
    return results() / "previous"


def pages() -> Path:
    """A copy of the page of each audit from Python."""
    return results() / "pages"


def stamp() -> Path:
    return results() / ".stamp"


def ranking() -> Path:
    return results() / "forgetting" / "sorted.pkl"


def table(name: str) -> Path:
    return results() / "tables" / f"{name}.csv"


def figure(name: str) -> Path:
    return results() / "figures" / f"{name}.png"


def page(name: str) -> Path:
    return results() / f"{name}.{'json' if name == 'summary' else 'html'}"


def subset(strategy: str, percent: float) -> Path:
    return results() / "subsets" / f"{strategy}-{percent:g}.csv"


def dataset(version: str) -> Path:
    return results() / "datasets" / version


def checkpoint(output: Path) -> Path:
    """Where an unfinished run or encoding is saved. It is no output, which Snakemake would wipe."""
    kind, *below = output.relative_to(results()).parts
    inside = results().joinpath("checkpoints", *below)
    return inside.with_suffix(".pt") if kind == "runs" else inside.parent


def checkpoints(output: Path) -> list[Path]:
    """Those that exist. A run has one for each fold that it holds out."""
    saved = checkpoint(output)
    return [*saved.parent.glob(f"{saved.stem}.*.pt"), *filter(Path.exists, [saved])]
