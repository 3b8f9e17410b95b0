"""The whole step replayed as a CUDA graph. It has not run on a GPU, so no config selects it."""

import torch
from torch import Tensor

from forgetting.training.batches import Batch
from forgetting.training.loop import Trainer

WARM_UP_STEPS = 3  # real steps, in which cuDNN chooses its kernels; a graph cannot hold that


class GraphTrainer(Trainer):
    """For data that is resident on the GPU. A short last batch takes the ordinary path."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.warm_ups = 0
        self.side_stream = torch.cuda.Stream()
        self.lr = torch.zeros((), device=self.source.device)

    def update(self, draw: Tensor, lr: float | Tensor) -> tuple[Batch, Tensor]:
        if draw.shape[1] != self.recipe.batch_size or not draw.is_cuda:
            return super().update(draw, lr)
        self.lr.fill_(lr)
        if self.warm_ups < WARM_UP_STEPS:
            self.warm_ups += 1
            self.side_stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side_stream):
                batch, logits = super().update(draw, self.lr)
            torch.cuda.synchronize()
            return batch, logits.detach()
        if self.graph is None:
            self.graph, self.draw = torch.cuda.CUDAGraph(), draw.clone()
            with torch.cuda.graph(self.graph, stream=self.side_stream):
                batch, logits = super().update(self.draw, self.lr)
            self.outputs = batch, logits.detach()
        self.draw.copy_(draw)
        self.graph.replay()
        return self.outputs
