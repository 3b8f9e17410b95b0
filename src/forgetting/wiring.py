"""All that the Snakemake rules ask of the plan."""

import contextlib
import itertools
import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from forgetting import earlier, resources, stamp, store, targets
from forgetting.config import RUNTIME_KEYS, validate
from forgetting.digests import CACHE, digest, files_digest
from forgetting.errors import UserError
from forgetting.plan import Plan
from forgetting.references import code_digest
from forgetting.specs import Spec

PACKAGE = Path(__file__).parent


def _presentation_digest() -> str:
    """Of the code and templates that turn runs and scores into files with fixed names."""
    files = sorted(
        path for folder in ("tables", "figures") for path in (PACKAGE / folder).rglob("*.*")
    )
    modules = [
        f"forgetting.{path.parent.name}.{path.stem}" for path in files if path.suffix == ".py"
    ]
    templates = [
        str(path.relative_to(PACKAGE)) for path in files if path.parent.name == "templates"
    ]
    drawing_subsets = "forgetting.analysis.selection", "forgetting.subsets", "forgetting.catalog"
    return digest([code_digest(*modules, *drawing_subsets), files_digest(PACKAGE, templates)])


@contextlib.contextmanager
def _message_only() -> Iterator[None]:
    """Snakemake would wrap any exception in a traceback."""
    try:
        yield
    except UserError as error:
        sys.exit(str(error))


class Wiring:
    def __init__(self, config: dict[str, Any], requested: Iterable[str] = ()) -> None:
        self.plan = plan = Plan(validate(config))
        self.settings = plan.settings
        self.targets = targets.applicable(plan, targets.everything(plan))
        self.specs = {spec.path: spec for spec in targets.specs(plan, self.targets)}
        shown = self.settings.model_dump(exclude=RUNTIME_KEYS)
        # Code that trains or selects changes the results, so it makes this another config.
        identity = digest([shown, sorted(spec.key for spec in self.specs.values())])
        self.requested = targets.expand(plan, requested)
        self.planned = {
            "format": store.FORMAT,
            "name": f"{'recorded' if self.settings.runs else plan.data.name}-{identity}",
            "stamp": digest([identity, _presentation_digest()]),
            "settings": self.settings.model_dump(),
            "facts": plan.facts,
        }
        self.plan_file = CACHE / f"plan-{digest(self.planned)}.json"
        self.request = CACHE / f"request-{self.planned['stamp']}"
        self.told: set[str] = set()
        self._write()

    def _write(self) -> None:
        if not self.plan_file.exists():
            store.write_text(self.plan_file, json.dumps(self.planned))
        # The stamp's input. Its time alone tells Snakemake whether the stamp is stale.
        if stamp.is_current(self.planned):
            self.request.touch()
            os.utime(self.request, (0, 0))
        else:
            store.write_text(self.request, os.urandom(8).hex())  # an equal checksum would excuse it

    def order(self) -> list[Path]:
        """What to make for the requested targets, each file after those that it is made from."""

        def with_sources(target: Path) -> list[Path]:
            sources = (s for s in targets.sources(self.plan, target) if isinstance(s, Path))
            return [*(path for source in sources for path in with_sources(source)), target]

        pending = [
            spec.path for spec in targets.specs(self.plan, self.requested, pending_only=True)
        ]
        fixed = [path for target in self.requested for path in with_sources(target)]
        return list(dict.fromkeys([*pending, stamp.STAMP, *fixed]))

    def group(self, name: str) -> list[str]:
        return [str(path) for path in targets.GROUPS[name] if path in self.targets]

    def names(self, pattern: str) -> str:
        """A wildcard constraint that admits the files of `pattern` that a rule should make.

        Finished specs are left out. No rule then makes them, so Snakemake can neither find them
        stale nor delete them, whatever happens to their inputs.
        """
        prefix, suffix = re.split(r"\{\w+\}", pattern)
        pending = (path for path, spec in self.specs.items() if not spec.finished)
        paths = [
            p
            for p in map(str, [*pending, *targets.ALL])
            if p.startswith(prefix) and p.endswith(suffix)
        ]
        return (
            "|".join(re.escape(p.removeprefix(prefix).removesuffix(suffix)) for p in paths)
            or "(?!)"
        )

    def spec(self, pattern: str, wildcards: Any) -> Spec:
        return self.specs[Path(pattern.format(**wildcards))]

    def inputs(self, pattern: str) -> Callable[[Any], list[str]]:
        def files(wildcards: Any) -> list[str]:
            path = Path(pattern.format(**wildcards))
            sources: Sequence[Spec | Path]
            if path in self.specs:
                sources = self.specs[path].inputs
                for notice in set(earlier.explain([self.specs[path]], self.specs)) - self.told:
                    self.told.add(notice)
                    print(notice, file=sys.stderr)
            else:
                with _message_only():
                    targets.require(self.plan, path)
                sources = [stamp.STAMP, *targets.sources(self.plan, path)]
            paths = (item.outputs if isinstance(item, Spec) else [item] for item in sources)
            return list(dict.fromkeys(map(str, itertools.chain(*paths))))

        return files

    def threads(self, pattern: str) -> Callable[[Any], int]:
        return lambda wildcards: resources.threads(self.spec(pattern, wildcards), bool(self.gpus))

    def mem_mb(self, pattern: str) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: resources.mem_mb(self.spec(pattern, wildcards), attempt)

    def runtime(self, pattern: str) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: resources.minutes(
            self.spec(pattern, wildcards), bool(self.gpus), attempt
        )

    @property
    def gpus(self) -> int:
        """From the config alone, since a login node has no GPU to look at."""
        return int(self.settings.device in ("auto", "cuda"))

    def command(self, in_conda: bool = False, on_cluster: bool = False) -> Callable[..., str]:
        """The start of every rule's shell command.

        Snakemake does not track a param that takes `resources`, so moving the venv reruns nothing.
        """

        def start(wildcards: Any = None, resources: Any = None) -> str:
            words = ["python" if in_conda else sys.executable, "-P", str(PACKAGE / "launch.py")]
            # A job that a scheduler gave a GPU must not fall back to the CPU.
            given_gpu = on_cluster and self.settings.device == "auto" and resources.get("gpu")
            return shlex.join(
                [*words, str(self.plan_file), *(["--device=cuda"] if given_gpu else [])]
            )

        return start


def wire(config: dict[str, Any]) -> Wiring:
    with _message_only():
        return Wiring(config)
