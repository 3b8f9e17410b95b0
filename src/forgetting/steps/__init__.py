"""A function per kind of job. It takes a Call, and writes its outputs or returns their bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from forgetting.config.jobs import Job, OwnCode
from forgetting.core import home
from forgetting.steps import costs


@dataclass(frozen=True)
class Step:
    function: str  # under `forgetting`. It is imported only by its own jobs.
    folder: str = ""  # under results/; there is none for a file with a fixed name
    files: tuple[str, ...] = ()  # that a job writes
    cost: Callable[[Job], costs.Cost] = costs.brief
    runs_network: bool = False  # so it needs torch, has checkpoints, and can be adopted


SEED = "seed{seed}.pkl"
STEPS = {
    "prepare": Step("steps.prepare:prepare", "data", ("examples.pkl", "inputs.npy"), costs.prepare),
    "correct": Step("steps.correct:correct", "corrected", ("examples.pkl",)),
    "download": Step("steps.encode:download", "encoders", ("weights.pkl",)),
    "encode": Step(
        "steps.encode:encode", "vectors", ("encoding.pkl", "inputs.npy"), costs.encode, True
    ),
    "train": Step("steps.train:train", "runs", (SEED,), costs.train, True),
    "retrain_network": Step(
        "steps.retrain:retrain_network", "runs", (SEED,), costs.retrain_network, True
    ),
    "fit_estimator": Step("steps.retrain:fit_estimator", "runs", (SEED,), costs.fit_estimator),
    "aggregate": Step("steps.aggregate:aggregate", "scores", ("scores.pkl",), costs.aggregate),
    "select": Step("steps.select:select", "selections", (SEED,)),
    "fit_shallow": Step(
        "auditing.fit_shallow:fit_shallow", "audits", ("shallow.pkl",), costs.shallow
    ),
    "take_probabilities": Step("auditing.supplied:take_probabilities", "audits", ("supplied.pkl",)),
    "take_vectors": Step(
        "auditing.supplied:take_vectors", "embeddings", ("about.pkl", "inputs.npy")
    ),
    "judge": Step("auditing.judge:judge", "audits", ("audit.pkl",), costs.judge),
    "learn": Step("auditing.learn:learn", "audits", ("reviewed.pkl",), costs.neighbours),
    "neighbours": Step("auditing.neighbours:find", "neighbours", ("neighbours.pkl",), costs.copies),
    "measure": Step(
        "auditing.measure:measure", "measures", ("about.pkl", "inputs.npy"), costs.measure
    ),
    "sort": Step("steps.sort:sort"),
    "list_subset": Step("steps.list_subset:list_subset"),
    "export": Step("steps.export:export"),
    "table": Step("workflow.publish:table"),
    "plot": Step("workflow.publish:plot"),
    "page": Step("workflow.publish:page"),
    "stamp": Step("workflow.stamp:stamp"),
}


def job(
    step: str,
    name: str,
    spec: Any,
    methods: dict[str, str],
    content: str = "",
    own_code: OwnCode | None = None,
    **inputs: tuple[Job, ...],
) -> Job:
    """One that writes its step's files in a folder that is named `name` and then its key."""
    files = tuple(file.format(seed=getattr(spec, "seed", "")) for file in STEPS[step].files)
    return Job(
        step=step,
        spec=spec,
        place=home.results() / STEPS[step].folder / name,
        files=files,
        inputs=inputs,
        content=content,
        methods=methods,
        own_code=own_code,
    )


def cost(job: Job) -> costs.Cost:
    return STEPS[job.step].cost(job)


def trains(job: Job) -> bool:
    return job.step in ("train", "retrain_network")


def runs_network(job: Job) -> bool:
    return bool(job.step) and STEPS[job.step].runs_network
