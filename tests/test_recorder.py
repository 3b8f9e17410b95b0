import contextlib
import gc
import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import build
from hypothesis import given
from hypothesis import strategies as st

from forgetting import Recorder, forgetting_count, load_run
from forgetting.analysis import history
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.steps.aggregate import score_run
from forgetting.training import recorder as recorder_module

BATCHES = st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=6), min_size=1, max_size=10)


def naive(logits, label):
    logits = logits.double()
    p, rival = (
        logits.softmax(0),
        max((c for c in range(len(logits)) if c != label), key=logits.__getitem__),
    )
    return {
        "correct": logits.argmax() == label,
        "loss": -p[label].log(),
        "margin": logits[label] - logits[rival],
        "rival": rival,
        "error_norm": (p - torch.eye(len(p))[label]).norm(),
    }


def unpadded(run):
    found = {}
    for positions, block in history.blocks(run, history.ARRAYS[:-1]):
        for column, position in enumerate(positions):
            found[position] = {name: array[:, column].tolist() for name, array in block.items()}
    return found


@given(
    BATCHES,
    st.sampled_from([torch.float32, torch.float16, torch.bfloat16]),
    st.integers(1, 3),
    st.booleans(),
)
def test_repeated_and_skipped_ids_over_several_ranks(batches, dtype, ranks, flat):
    torch.manual_seed(0)
    recorders, expected = [Recorder(9, rank=rank, world_size=ranks) for rank in range(ranks)], {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder_module, "WAITING_LOGITS", 30)
        patch.setattr(history, "MAX_PADDING", -1e9 if flat else 1e9)
        for ids in batches:
            for recorder in recorders:
                logits = (torch.randn(len(ids), 4) * 2).round().to(dtype)  # rounded, to make ties
                for index, row in zip(ids, logits, strict=True):
                    for name, value in naive(row, index % 4).items():
                        expected.setdefault(index, {}).setdefault(name, []).append(float(value))
                recorder.record(ids, logits, torch.tensor(ids) % 4)
                logits.zero_()  # as a loop that reuses its buffers would
        for file in Path().glob("*.pkl"):
            file.unlink()
        assert len({recorder.save("run.pkl") for recorder in reversed(recorders)}) == ranks
        run = load_run("run.pkl")
    found = unpadded(run)
    assert (
        found.keys() == expected.keys()
        and run["labels"][8] == -1
        and run["correct"].ndim == 2 - flat
    )
    counts = score_run(run, {"count": forgetting_count})["count"]
    for index, arrays in expected.items():
        assert counts[index] == forgetting_count(arrays["correct"])
        for name, values in arrays.items():
            assert found[index][name] == pytest.approx(values, abs=1e-5)
    assert np.isnan(counts[8])


def test_recording_reads_no_value_from_the_device():
    recorder = Recorder(10**6)  # tensors on the meta device have no values to wait for
    for _ in range(5):
        ids = torch.zeros(100, dtype=torch.long, device="meta")
        recorder.record(ids, torch.zeros(100, 1000, device="meta"), ids)
    assert sum(len(entry["loss"]) for entry in recorder._log.parts()) == 500


def random_batches(count, seed=0):
    generator = torch.Generator().manual_seed(seed)
    for _ in range(count):
        ids = torch.randperm(12, generator=generator)[:5]
        yield ids, torch.randn(5, 3, generator=generator), ids % 3


def recorded(batches, recorder=None):
    recorder = recorder or Recorder(12)
    for batch in batches:
        recorder.record(*batch)
    return recorder


def test_recording_keeps_no_tensor_per_step():
    """They would fragment the heap, and the process would grow by megabytes a step."""

    def tensors():
        return sum(type(found) is torch.Tensor for found in gc.get_objects())

    recorder = recorded(random_batches(10))
    before = tensors()
    recorded(random_batches(500), recorder)
    assert tensors() <= before


def test_the_size_of_blocks_changes_no_history(monkeypatch):
    expected = recorded(random_batches(40)).history()
    monkeypatch.setattr(recorder_module, "WAITING_LOGITS", 40)
    monkeypatch.setattr(recorder_module, "LOG_BLOCK", 23)
    np.testing.assert_equal(recorded(random_batches(40)).history(), expected)


def test_recording_may_begin_in_inference_mode():
    batches = list(random_batches(6))
    with torch.inference_mode():
        recorder = recorded(batches[:3])
    np.testing.assert_equal(recorded(batches[3:], recorder).history(), recorded(batches).history())


def test_a_state_of_format_1_loses_none_of_its_waiting_batches():
    batches = list(random_batches(9))
    state = {
        "_log": recorded(batches[:2]).state_dict()["_log"],
        "_waiting": batches[2:6],
        "_waiting_logits": 60,
        "_batch_sizes": [5] * 6,
    }
    (resumed := Recorder(12)).load_state_dict(state)
    np.testing.assert_equal(
        recorded(batches[6:], resumed).history(with_steps=True),
        recorded(batches).history(with_steps=True),
    )
    with pytest.raises(ValueError, match="newer release"):
        resumed.load_state_dict(state | {"format": 99})


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_checkpoint_of_another_rank_is_never_counted_twice(is_whole):
    def ranks():
        return [Recorder(4, rank=rank, world_size=2) for rank in (0, 1)]

    def train(recorders, epochs):
        for _, (rank, recorder) in itertools.product(range(epochs), enumerate(recorders)):
            recorder.record([rank, rank + 2], torch.randn(2, 3), [0, 1])

    train(stopped := ranks(), 8)
    states, resumed = [recorder.state_dict() for recorder in stopped], ranks()
    resumed[0].load_state_dict(states[0])
    with contextlib.nullcontext() if is_whole else pytest.warns(match="no history of rank 1"):
        resumed[1].load_state_dict(states[is_whole])
    train(resumed, 2)
    for recorder in resumed:
        recorder.save("run.pkl")
    assert load_run("run.pkl")["presentations"].tolist() == [10, 10 if is_whole else 2] * 2


def test_one_logit_is_two_classes():
    recorder = Recorder(2)
    recorder.record([0, 1], torch.tensor([2.0, 2.0]), torch.tensor([1.0, 0.0]))
    assert recorder.history()["margin"].tolist() == [[2, -2]]


@pytest.mark.parametrize(
    ("ids", "labels", "message"),
    [
        ([0, 5], [0, 1], "id 5 is outside"),
        ([0], [0, 1], "record needs"),
        ([0, 1], [0.5, 1.0], "class indices"),
    ],
)
def test_mistakes_show_at_the_first_batch(ids, labels, message):
    with pytest.raises(ValueError, match=message):
        Recorder(5).record(ids, torch.zeros(2, 3), labels)


def test_probabilities_are_refused():
    with pytest.raises(ValueError, match="before the softmax"):
        Recorder(2).record([0, 1], torch.randn(2, 3).softmax(1), [0, 1])


@pytest.mark.parametrize("reader", ["history", "state_dict", "save"])
@pytest.mark.parametrize("start", ["fresh", "resumed", "one row"])
def test_probabilities_from_a_gpu_are_refused_when_they_are_read(monkeypatch, reader, start):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    recorder = Recorder(12)
    if start == "resumed":
        recorder.load_state_dict(recorded(random_batches(2), recorder).state_dict())
    if start == "one row":
        recorder.record([0], torch.randn(1, 3).softmax(1), [0])
    recorder.record([0, 1], torch.randn(2, 3).softmax(1), [0, 1])
    with pytest.raises(ValueError, match="before the softmax"):
        getattr(recorder, reader)(*["run.pkl"] * (reader == "save"))
    assert not Path("run.pkl").exists()


def test_recording_reads_no_value_from_a_device():
    recorder, ids = Recorder(2), torch.arange(2, device="meta")  # where reading one is an error
    for _ in range(3):
        recorder.record(ids, torch.empty(2, recorder_module.WAITING_LOGITS, device="meta"), ids)


def record(path, seed, shift=0, **options):
    torch.manual_seed(seed)
    recorder = Recorder(41, **options)
    for _ in range(6):
        ids = torch.randperm(40)[:37]
        labels = (ids + shift) % 3
        recorder.record(ids, torch.randn(37, 3) + 2 * torch.eye(3)[labels], labels)
    return recorder.save(path)


def test_recorded_runs_feed_everything_that_needs_no_training():
    for seed in (1, 2):
        for rank in (0, 1):
            record(f"mine/seed{seed}-{rank}.pkl", 2 * seed + rank, rank=rank, world_size=2)
    figures = [
        f"figures/{name}.png"
        for name in ("first_learning", "seed_stability", "epoch_stability", "score_agreement")
    ]
    build(
        {"runs": "mine"},
        *figures,
        "report.html",
        "subsets/auto-90.csv",
        "subsets/random-50.csv",
        "forgetting/sorted.pkl",
    )
    examples = pd.read_csv("results/tables/examples.csv")
    assert examples["presentations"].sum() == 4 * 6 * 37 and examples.iloc[40].count() == 2
    assert len(pd.read_csv("results/tables/seed_stability.csv")) == 1  # two runs, not four
    for name, size in [("auto-90", 5), ("random-50", 21)]:
        kept = pd.read_csv(f"results/subsets/{name}.csv")["id"].tolist()
        assert len(kept) == size and 40 in kept
    assert 40 not in store.read_pickle(Path("results/forgetting/sorted.pkl"))["indices"]
    assert "never seen in training" in Path("results/report.html").read_text()
    with pytest.raises(UserError, match="needs training"):
        build({"runs": "mine"}, "figures/removal_curve.png")


def test_the_authors_files():
    histories = {
        np.int64(i): [[0.5] * 4, [1, i % 2, 1, i // 2], [1.0, i % 2 - 0.5, 1.0, i // 2 - 0.5]]
        for i in range(4)
    }
    Path("a__stats_dict.pkl").write_bytes(
        pickle.dumps(histories | {"train": [[], [9.0]]}, protocol=2)
    )
    build({"runs": ["*stats_dict.pkl"]}, "report.html", "subsets/least_forgotten-50.csv")
    examples = pd.read_csv("results/tables/examples.csv")
    assert examples["forgetting_count"].tolist() == [2, 1, 1, 0]
    assert examples[["label", "el2n"]].isna().all(axis=None)
    with pytest.raises(UserError, match="needs the score el2n"):
        build({"runs": ["*stats_dict.pkl"]}, "subsets/el2n-50.csv")


def test_files_that_do_not_belong_together_are_refused():
    record("half/0.pkl", 0, rank=0, world_size=2)
    record("mixed/a.pkl", 0)
    for name, value, labels in [("positions", 0.0, [1, 0]), ("nan", torch.nan, [0, 1])]:
        recorder = Recorder(2)
        for batch in ([0, 1], labels):
            recorder.record([0, 1], torch.full((2, 3), value), batch)
        recorder.save(f"{name}.pkl")
    record("mixed/b.pkl", 0, shift=1)
    for runs, message in [
        ("half", "rank 1 is missing"),
        ("mixed", "other examples or labels"),
        ("no*", "no file matches"),
        ("positions.pkl", "more than one label"),
        ("nan.pkl", "diverged"),
    ]:
        with pytest.raises(UserError, match=message):
            build({"runs": runs}, "tables/examples.csv")
