"""Training dynamics, from any loop."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor

from forgetting.analysis.history import assemble
from forgetting.core import store
from forgetting.training.ledger import Ledger
from forgetting.training.task import Classification

STATE_FORMAT = 2  # 1 has no such key, and also holds the batches that were waiting
_BATCH = ("ids", "logits", "labels")
WAITING_LOGITS = 1 << 17  # reducing many small batches at once makes recording nearly free
LOG_BLOCK = 1 << 20  # presentations


def are_probabilities(outputs: Tensor) -> Tensor:
    """Margins of probabilities say little, and their loss is wrong. One row is no evidence."""
    return (outputs >= 0).all() & ((outputs.sum(1) - 1).abs() < 0.01).all() & (len(outputs) > 1)


def _refuse(got_probabilities: Tensor | None) -> None:
    """Reading the answer waits for its device."""
    if got_probabilities:
        raise ValueError("record needs logits, from before the softmax, not probabilities")


class Recorder:
    """Records how each example fares each time that it is trained on.

        recorder = Recorder(len(dataset))
        recorder.record(ids, logits, labels)  # for every batch
        recorder.save("seed1.pkl")

    Ids may repeat or be skipped. `rank` and `world_size` come from torch.distributed; give them
    only if you share a run between processes in some other way.
    """

    def __init__(self, num_examples: int, *, rank: int = 0, world_size: int | None = None) -> None:
        if num_examples < 1:
            raise ValueError(f"num_examples must be at least 1, not {num_examples}")
        self.num_examples, self.rank, self.world_size = int(num_examples), rank, world_size
        self._waiting, self._waiting_logits = Ledger(WAITING_LOGITS), 0
        self._log = Ledger(LOG_BLOCK)
        self._batch_sizes: list[int] = []
        self._got_probabilities: Tensor | None = None  # of the first logits, on their device

    def record(self, ids: Any, logits: Tensor, labels: Any) -> None:
        """`ids` index the dataset, `logits` are (batch, classes), `labels` are class indices.

        One logit per example is read as a two-class problem. Nothing here waits for the device.
        """
        ids, labels = torch.as_tensor(ids), torch.as_tensor(labels)
        logits = logits.detach().float()
        if logits.shape[1:] in ((), (1,)):
            logits = torch.nn.functional.pad(logits.reshape(-1, 1), (1, 0))
        elif labels.is_floating_point():
            raise ValueError("labels must be class indices, not soft or one-hot labels")
        size = logits.shape[0]
        if (
            logits.ndim != 2
            or ids.numel() != size
            or labels.numel() != size
            or ids.is_floating_point()
        ):
            raise ValueError(
                "record needs integer ids (batch,), logits (batch, classes) and labels (batch,), "
                f"not {tuple(ids.shape)}, {tuple(logits.shape)} and {tuple(labels.shape)}"
            )
        self._waiting.append({"ids": ids.flatten(), "logits": logits, "labels": labels.flatten()})
        self._batch_sizes.append(size)
        self._waiting_logits += logits.numel()
        if self._waiting_logits >= WAITING_LOGITS or len(self._batch_sizes) == 1:
            self._reduce()

    def _find_rank(self) -> None:
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if distributed and self.world_size is None:
            self.rank = torch.distributed.get_rank()
            self.world_size = torch.distributed.get_world_size()

    def _reduce(self) -> None:
        self._find_rank()
        waiting = self._waiting.parts()
        self._waiting, self._waiting_logits = Ledger(WAITING_LOGITS), 0
        for part in waiting:
            self._log_outcomes(**part)

    def _log_outcomes(self, ids: Tensor, logits: Tensor, labels: Tensor) -> None:
        if ids.is_cpu:  # where looking costs no wait, a mistake shows at once
            self._check(ids.numpy(), "id", self.num_examples)
        if labels.is_cpu:
            self._check(labels.numpy(), "label", logits.shape[1])
        if self._got_probabilities is None and len(logits) > 1:
            answer = are_probabilities(logits)
            if logits.is_cpu:
                _refuse(answer)
            self._got_probabilities = answer
        labels = labels.to(logits.device, torch.int64, non_blocking=logits.is_cuda)
        entry = {"ids": ids.int(), **Classification().outcomes(logits, labels)}
        self._log.append({name: values.view(-1) for name, values in entry.items()})

    @staticmethod
    def _check(values: np.ndarray, what: str, count: int) -> None:
        outside = values[(values < 0) | (values >= count)]
        if len(outside):
            raise ValueError(f"{what} {outside[0]} is outside 0 to {count - 1}")

    def history(self, ids: np.ndarray | None = None, with_steps: bool = False) -> dict[str, Any]:
        """The arrays of a run file, for ascending `ids` that cover all recorded (default: all)."""
        self._reduce()
        _refuse(self._got_probabilities)
        if not (parts := self._log.parts()):
            raise ValueError("nothing has been recorded")
        log = {name: torch.cat([part[name].cpu() for part in parts]).numpy() for name in parts[0]}
        self._check(log["ids"], "id", self.num_examples)
        if with_steps:
            log["step"] = np.arange(len(self._batch_sizes), dtype=np.int32).repeat(
                self._batch_sizes
            )
        return assemble(np.arange(self.num_examples) if ids is None else ids, log)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write all that was recorded so far, and return where.

        If another rank has taken `path`, this rank writes NAME.rankN.pkl beside it.
        """
        self._reduce()
        path, shared = Path(path), (self.world_size or 1) > 1
        content = {
            **self.history(with_steps=shared),
            "rank": self.rank,
            "world_size": self.world_size or 1,
        }
        if not shared:
            store.save(path, content)
            return path
        with FileLock(path.with_name(f".{path.name}.lock")):
            earlier = store.read_pickle(path, "Move it away.") if path.exists() else {}
            if earlier.get("world_size") == self.world_size and earlier["rank"] != self.rank:
                path = path.with_suffix(f".rank{self.rank}{path.suffix}")
            store.save(path, content)
        return path

    def state_dict(self, all_ranks: bool = False) -> dict[str, Any]:
        """For a checkpoint; `torch.save` can store it.

        With `all_ranks` it holds every rank's history, and every rank must call it.
        """
        self._reduce()
        _refuse(self._got_probabilities)  # so no state holds any
        own: dict[str, Any] = {
            "format": STATE_FORMAT,
            "_log": self._log.parts(),
            "_batch_sizes": list(self._batch_sizes),
            "rank": self.rank,
        }
        if not all_ranks or (self.world_size or 1) == 1:
            return own
        own["_log"] = [{name: rows.cpu() for name, rows in part.items()} for part in own["_log"]]
        states: list[Any] = [None] * torch.distributed.get_world_size()
        torch.distributed.all_gather_object(states, own)
        return {"ranks": states}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """It takes only its own rank's history. Another's would be counted twice."""
        self._find_rank()
        states = state.get("ranks", [state])
        if states[0].get("format", 1) > STATE_FORMAT:
            raise ValueError("this state is from a newer release of forgetting; upgrade to load it")
        if len(states) > (self.world_size or 1):
            raise ValueError(f"this state is of {len(states)} ranks; resume with as many")
        own = next((s for s in states if s.get("rank", self.rank) == self.rank), None)
        if own is None:
            warnings.warn(
                f"This state has no history of rank {self.rank}, so what that rank recorded before "
                "the checkpoint is lost. Save recorder.state_dict(all_ranks=True).",
                stacklevel=2,
            )
            # As many batches, to stay in step with the others.
            own = {"_log": [], "_batch_sizes": [0] * len(states[0]["_batch_sizes"])}
        self._log, self._got_probabilities = Ledger(LOG_BLOCK, own["_log"]), None
        self._batch_sizes = list(own["_batch_sizes"])
        waiting = (dict(zip(_BATCH, batch, strict=True)) for batch in own.get("_waiting", ()))
        self._waiting, self._waiting_logits = Ledger(WAITING_LOGITS, waiting), 0
