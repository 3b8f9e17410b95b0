"""The layers that a sentence-transformers model applies to its pooled vector."""

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from forgetting.core.errors import UserError
from forgetting.data.encoders import hub
from forgetting.data.encoders.pretrained import Encoder

POOLED = "sentence_embedding"


def _activation(name: str) -> nn.Module:
    """Only torch's own, since importing any other would run the model's code."""
    if not name.startswith("torch.nn."):
        raise ValueError(f"{name} is not one of torch's activations")
    return getattr(nn, name.rpartition(".")[2])()


class Dense(nn.Module):
    """Its attributes have the names that the file of weights uses."""

    def __init__(self, config: dict) -> None:
        super().__init__()
        sizes = config["in_features"], config["out_features"]
        self.linear = nn.Linear(*sizes, bias=config.get("bias", True))
        self.activation_function = _activation(config.get("activation_function", "torch.nn.Tanh"))
        self.residual: nn.Module | None = None
        if config.get("use_residual"):
            self.residual = nn.Identity() if sizes[0] == sizes[1] else nn.Linear(*sizes, bias=False)

    def forward(self, vectors: Tensor) -> Tensor:
        outputs = self.activation_function(self.linear(vectors))
        return outputs if self.residual is None else outputs + self.residual(vectors)


class Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors)


def _weights(encoder: Encoder, folder: str) -> dict[str, Tensor]:
    if path := encoder.own_file(f"{folder}/model.safetensors"):
        return safetensors.torch.load_file(path)
    if path := encoder.own_file(f"{folder}/pytorch_model.bin"):
        return torch.load(path, map_location="cpu", weights_only=True)
    raise ValueError("its weights are missing")


def _layer(encoder: Encoder, kind: str, folder: str) -> nn.Module:
    config = encoder.settings(f"{folder}/config.json")
    if {config.get(f"module_{end}_name") or POOLED for end in ("input", "output")} != {POOLED}:
        raise ValueError("it does not work on the pooled vector")
    match kind:
        case "Dense":
            dense = Dense(config)
            dense.load_state_dict(_weights(encoder, folder))
            return dense
        case "Normalize":
            return Normalize()
        case "Dropout":
            return nn.Identity()
    raise ValueError(f"{kind} is not supported")


def load_head(encoder: Encoder) -> nn.Module:
    """For most models it has no layers, and changes nothing."""
    head = nn.Sequential()
    for kind, folder in hub.head_modules(encoder.spec.weights):
        try:
            head.append(_layer(encoder, kind, folder))
        except Exception as error:  # each format of file fails in its own way
            raise UserError(
                f"Cannot load the module {folder} of {encoder.name}: {error}"
            ) from error
    return head.to(encoder.device).eval()
