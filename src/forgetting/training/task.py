"""What a network is trained to do, and how its answers are marked."""

import torch
import torch.nn.functional as F
from torch import Tensor


class Classification:
    """One class per example. Logits are (batch, classes), and labels are class indices."""

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels)

    def prediction(self, logits: Tensor) -> Tensor:
        return logits.argmax(1)

    def is_correct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.prediction(logits) == labels

    def score(self, correct: Tensor) -> float:
        """The metric: accuracy, in percent."""
        return 100 * float(correct.numpy().mean())

    def outcomes(self, logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """What is recorded of each presentation."""
        labels = labels.view(-1, 1)
        log_p = logits.log_softmax(1)
        loss = -log_p.gather(1, labels)
        own = logits.gather(1, labels)
        strongest, rival = logits.scatter(1, labels, -torch.inf).max(1, keepdim=True)
        margin = own - strongest
        error = log_p.exp_().scatter_(1, labels, torch.expm1(-loss))
        class_type = torch.int16 if logits.shape[1] < 2**15 else torch.int32
        return {
            "labels": labels.to(class_type),
            "correct": (margin > 0) | ((margin == 0) & (labels < rival)),  # ties as argmax has them
            "loss": loss,
            "margin": margin,
            "rival": rival.to(class_type),
            "error_norm": torch.linalg.vector_norm(error, dim=1),
        }
