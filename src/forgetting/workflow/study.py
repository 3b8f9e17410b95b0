"""Every job that a config can ask for."""

import contextlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from forgetting import experiments
from forgetting.auditing.render import TEMPLATES
from forgetting.config import paths
from forgetting.config.jobs import Job, in_order
from forgetting.config.settings import RUNTIME_KEYS, validate
from forgetting.core import home
from forgetting.core.digests import content_digest, digest
from forgetting.core.errors import NotApplicable, UserError
from forgetting.core.references import our_digest
from forgetting.experiments.plan import Plan
from forgetting.steps import STEPS, methods
from forgetting.workflow import format1, ownership, stamp, targets, upgrade


def _presentation_digest() -> str:
    """Of the code and templates that turn runs into files with fixed names."""
    modules = [experiments.load(name).__name__ for name in experiments.NAMES]
    publishing = [f"forgetting.{step.function}" for step in STEPS.values() if not step.folder]
    code = our_digest(*modules, *publishing)
    drawing = [name for name in methods.METHODS if name.startswith(("score.", "selector."))]
    templates = [content_digest(path) for path in sorted(TEMPLATES.iterdir())]
    return digest([code, methods.digests(*drawing), templates])


class Study:
    def __init__(self, config: dict[str, Any]) -> None:
        self.settings = validate(config)
        for source in filter(None, (self.settings.dataset, self.settings.corrections)):
            stamp.refuse_if_moved(source)
        # From the config alone, since a login node has no GPU to look at.
        self.wants_gpu = self.settings.device in ("auto", "cuda")
        self.plan = plan = Plan(self.settings)
        self._named: dict[tuple[str, str], Job] = {}  # by key and seed
        self.problems: list[str] = []  # of experiments that apply, but cannot be planned
        self._targets: dict[Path, Job] = {}
        # Every target needs these, so a fault in them is raised here.
        _ = plan.data_if_any, plan.observed if self.settings.runs else plan.recipe
        for target in targets.everything():
            try:
                self.job(target)
            except NotApplicable:
                continue
            except UserError as error:  # it is raised again if that target is asked for
                self.problems.append(str(error))
        self.jobs = list(in_order(self._targets.values()))
        self.files = {path for job in self.jobs for path in job.outputs}
        # Code that trains or selects changes the results, so it makes this another config.
        shown = self.settings.model_dump(exclude=RUNTIME_KEYS)
        identity = digest([shown, sorted(self._named)])
        self.name = f"{'recorded' if self.settings.runs else plan.name}-{identity}"

    def _find(self, target: Path) -> Job:
        if target not in self._targets:
            self._targets[target] = targets.job_for(self.plan, target, self._find)
            for job in in_order([self._targets[target]]):
                if job.files:
                    self._named[str(job.key), str(getattr(job.spec, "seed", ""))] = job
        return self._targets[target]

    def job(self, target: Path) -> Job:
        """The one that makes a file with a fixed name."""
        try:
            return self._find(target)
        except NotApplicable as error:
            raise NotApplicable(f"This config cannot make {target}: {error}.") from error

    def named_jobs(self, key: str, seeds: list[str]) -> list[Job]:
        """Those of them that a target needs."""
        if not (jobs := [self._named[key, seed] for seed in seeds if (key, seed) in self._named]):
            raise UserError(f"No file of this config has {key} in its name.")
        return jobs

    def wanted(self, names: Iterable[str]) -> list[Job]:
        """The jobs of targets and groups. A group leaves out what does not apply to the config."""
        found = []
        for name in names:
            for target in targets.group(name) if name in targets.GROUPS else ():
                with contextlib.suppress(NotApplicable):
                    found.append(self.job(target))
            if name not in targets.GROUPS:
                found.append(self.job(home.shortest(name)))
        return found

    def protect_users_files(self, jobs: Iterable[Job]) -> None:
        """Before those jobs start."""
        for job in jobs:
            if job.step and not job.files and job.step != "stamp":
                ownership.require_ours(job.path)
        if stamp.shown_name() == self.name:  # or they are all moved aside
            ownership.copy_edited_files()

    @cached_property
    def stamp(self) -> Job:
        content = digest([self.name, _presentation_digest()])
        spec = stamp.Stamp(self.name, content, self.settings.model_dump())
        return Job(step="stamp", spec=spec, place=paths.stamp())


def output_of(config: dict[str, Any]) -> str:
    """A study is planned and made within `home.using` this folder."""
    return validate({"output": config.get("output")}).output


def open_study(config: dict[str, Any]) -> Study:
    """Plan a config, after bringing what earlier releases stored up to date."""
    upgrade.to_current_format()
    study = Study(config)
    format1.rename_files(study.jobs)
    return study
