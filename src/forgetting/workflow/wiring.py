"""What the rules ask for. Each function finds its job from the rule's wildcards."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from forgetting import experiments
from forgetting.config import paths
from forgetting.config.jobs import Job, in_order
from forgetting.core.errors import UserError
from forgetting.workflow import commands, relatives, resources, stamp
from forgetting.workflow.study import Study


@contextlib.contextmanager
def _message_only() -> Iterator[None]:
    """Snakemake would wrap any exception in a traceback."""
    try:
        yield
    except UserError as error:
        sys.exit(str(error))


def _lacks_data_and_needs_none(job: Job) -> bool:
    if job.step not in ("train", "encode") or not job.finished:
        return False
    behind_subset = in_order(job.inputs.get("subset", ()))
    is_settled = all(other.finished for other in behind_subset if other.step in ("train", "select"))
    return is_settled and not all(source.finished for source in job.sources)


class Wiring:
    tables = "|".join(experiments.NAMES)
    figures = "|".join(experiments.with_figures())

    def __init__(self, config: dict[str, Any]) -> None:
        with _message_only():
            self.study = Study(config)
            self.request = str(stamp.request(self.study.stamp.spec))
        self.gpus = int(self.study.wants_gpu)
        # Snakemake asks for the params of every waiting job whenever it schedules.
        self._instructions = functools.cache(lambda job: commands.instructions(self.study, job))
        self._tell_once = functools.cache(lambda notice: print(notice, file=sys.stderr))

    def _job(self, wildcards: Any) -> Job:
        with _message_only():
            match dict(wildcards.items()):
                case {"key": key}:
                    return self.study.named_job(key, wildcards.get("seed", ""))
                case {"table": name}:
                    return self.study.job(paths.table(name))
                case {"figure": name}:
                    return self.study.job(paths.figure(name))
                case {"page": name}:
                    return self.study.job(paths.page(name))
                case {"version": name}:
                    return self.study.job(paths.DATASETS / name)
                case {"strategy": strategy, "percent": percent}:
                    return self.study.job(paths.RESULTS / "subsets" / f"{strategy}-{percent}.csv")
            return self.study.job(paths.SORTED)

    def group(self, name: str) -> Callable[[Any], list[str]]:
        def files(wildcards: Any) -> list[str]:
            with _message_only():
                return [str(job.path) for job in self.study.wanted([name])]

        return files

    def input(self, name: str) -> Callable[[Any], list[str]]:
        def files(wildcards: Any) -> list[str]:
            job = self._job(wildcards)
            if notice := relatives.why_not_reused(job, self.study.files):
                self._tell_once(notice)
            if name != "subset" and _lacks_data_and_needs_none(job):
                return []  # or preparing the data again would start a job for every finished run
            return [str(path) for source in job.inputs[name] for path in source.offered]

        return files

    # Snakemake does not track a param that takes `resources`. So a moved venv, or another device,
    # makes no job run again.

    def launcher(self, wildcards: Any, resources: Any) -> str:
        return commands.LAUNCHER

    def spec(self, wildcards: Any, resources: Any) -> str:
        return self._instructions(self._job(wildcards))

    def stamp_spec(self, wildcards: Any, resources: Any) -> str:
        return self._instructions(self.study.stamp)

    def caption(self, wildcards: Any) -> str:
        return " ".join(str(experiments.load(wildcards.figure).__doc__).split())

    def threads(self, wildcards: Any) -> int:
        return resources.threads(self._job(wildcards), self.study.wants_gpu)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return attempt * resources.mem_mb(self._job(wildcards))

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return attempt * resources.minutes(self._job(wildcards), self.study.wants_gpu)
