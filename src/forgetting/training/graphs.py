"""The whole step, from gathering a batch to the update, replayed as a CUDA graph."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from forgetting.training.batches import Batch
from forgetting.training.loop import Trainer

log = logging.getLogger(__name__)
WARM_UP_STEPS = 3  # real steps, in which cuDNN chooses its kernels; a graph cannot hold that


class CompilingTrainer(Trainer):
    """If its pace says so, it compiles for full training batches. Others would compile again."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.compiled: Any = None

    def compile(self, draw: Tensor) -> None:
        """A trial pass that leaves no trace, since a compiler is missed only once it is needed."""
        batch = self.source.batch(draw, self.recipe)
        buffers = [buffer.clone() for buffer in self.model.buffers()]
        try:
            self.compiled = torch.compile(self.model, dynamic=False)
            self.forward(self.model, batch.inputs).sum().backward()
        except Exception as error:  # a missing Triton or C compiler shows as one of many kinds
            log.warning("Going on without compiling the network: %s", str(error).split("\n")[0])
            self.compiled, self.pace = None, replace(self.pace, compiles=False)
        self.model.zero_grad()
        for buffer, before in zip(self.model.buffers(), buffers, strict=True):
            buffer.copy_(before)

    def forward(self, model: nn.Module, inputs: Tensor) -> Tensor:
        is_full = model.training and len(inputs) == self.recipe.batch_size
        use_compiled = is_full and self.compiled is not None
        return super().forward(self.compiled if use_compiled else model, inputs)

    def update(self, draw: Tensor, lr: float | Tensor) -> tuple[Batch, Tensor]:
        if self.pace.compiles and self.compiled is None and draw.shape[1] == self.recipe.batch_size:
            self.compile(draw)
        return super().update(draw, lr)


@contextlib.contextmanager
def _capturing(stream: torch.cuda.Stream) -> Iterator[torch.cuda.CUDAGraph]:
    """After an error, torch.cuda.graph alone may leave its stream current, or still capturing."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        try:
            with torch.cuda.graph(graph, stream=stream):
                yield graph
        finally:
            if torch.cuda.is_current_stream_capturing():
                graph.capture_end()


class GraphTrainer(CompilingTrainer):
    """For data that is resident on the GPU. A last batch of another size takes the eager path."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.warm_ups = 0
        self.side_stream = torch.cuda.Stream()
        self.lr = torch.zeros((), device=self.source.device)

    def capture(self, draw: Tensor) -> None:
        """A capture computes nothing. So if it fails, the weights are as they were before."""
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        before, self.draw = generator.clone_state(), draw.clone()
        try:
            with _capturing(self.side_stream) as graph:
                self.outputs = super().update(self.draw, self.lr)
            self.graph = graph
        except Exception as error:
            first = error.__context__ or error  # ending a broken capture raises a second error
            log.warning("Going on without a CUDA graph: %s", str(first).split("\n")[0])
            self.pace = replace(self.pace, graph=False)
            self.model.zero_grad()  # these gradients were allocated, but never computed
            # Older versions of torch leave its state in capture mode, where dropout fails.
            generator.graphsafe_set_state(before)

    def update(self, draw: Tensor, lr: float | Tensor) -> tuple[Batch, Tensor]:
        if not self.pace.graph or draw.shape[1] != self.recipe.batch_size:
            return super().update(draw, lr)
        self.lr.fill_(lr)
        if self.warm_ups < WARM_UP_STEPS:
            self.warm_ups += 1
            self.side_stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side_stream):
                outputs = super().update(draw, self.lr)
            torch.cuda.synchronize()
            return outputs
        if self.graph is None:
            self.capture(draw)
        if self.graph is None:  # the capture failed
            return super().update(draw, lr)
        self.draw.copy_(draw)
        self.graph.replay()
        return self.outputs
