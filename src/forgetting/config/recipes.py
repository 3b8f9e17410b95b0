"""The models, their default recipes, and what they cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from forgetting.core.errors import UserError


@dataclass(frozen=True)
class Recipe:
    model: str
    epochs: int
    batch_size: int
    lr: float
    schedule: str
    optimizer: str = "sgd"
    momentum: float = 0.9
    nesterov: bool = True
    weight_decay: float = 5e-4
    crop: int = 0
    flip: bool = False
    cutout: int = 0
    dropout: float = 0.0
    precision: str = "auto"
    least_batch: int = 2  # only a part of the name, for runs that the rule in `least` changed


@dataclass(frozen=True)
class Model:
    """Costs are the seconds to train on a million input positions: pixels, or features."""

    builder: str
    recipe: Recipe
    cost: float  # on one core
    gpu_cost: float  # on an H200, as a graph
    compiling_saves: float = 0.0  # of that; 0 where it is unmeasured
    batch_norm: bool = True
    images_only: bool = True

    @property
    def is_built_in(self) -> bool:
        return self.builder.startswith("forgetting.")

    @property
    def is_small(self) -> bool:
        """Such a network is bound by overhead, and leaves a GPU or further threads mostly idle."""
        return self.cost < 1


_DENSE = Recipe("mlp", 10, 128, 0.05, "one_cycle", nesterov=False)
_CNN = Recipe("cnn", 12, 64, 0.05, "one_cycle")
_CONVNET = Recipe("convnet", 12, 128, 0.2, "one_cycle", crop=2)
_FAST = Recipe("resnet9", 24, 512, 0.4, "one_cycle", crop=4, cutout=8)
_PAPER = Recipe("resnet18", 200, 128, 0.1, "step", crop=4)
_WIDE = replace(_PAPER, optimizer="adam", lr=1e-3, schedule="constant", weight_decay=0, dropout=0.3)

# On a GPU, the dense networks' costs are guessed from cnn's, and wrn28_10's from resnet18's.
MODELS = {
    "linear": Model(
        "forgetting.models.mlp:linear", _DENSE, 0.004, 0.004, batch_norm=False, images_only=False
    ),
    "mlp": Model(
        "forgetting.models.mlp:mlp", _DENSE, 0.015, 0.004, batch_norm=False, images_only=False
    ),
    "cnn": Model("forgetting.models.cnn:cnn", _CNN, 0.028, 0.005, batch_norm=False),
    "convnet": Model("forgetting.models.convnet:convnet", _CONVNET, 0.3, 0.0046),
    "resnet9": Model("forgetting.models.resnet9:resnet9", _FAST, 11, 0.009, 0.0027),
    "resnet18": Model("forgetting.models.resnet:resnet18", _PAPER, 16, 0.0216, 0.0045),
    "wrn28_10": Model("forgetting.models.wide_resnet:wrn28_10", _WIDE, 150, 0.2),
}
TYPICAL_VECTOR = (512,)  # stands for an encoder's shape, which planning does not know
ADAM_LR = 1e-3
MIN_STEPS = 500  # small datasets get more epochs, up to MAX_EPOCHS, to reach this many updates
MAX_EPOCHS = 60
# On vectors a step is mostly overhead, so large datasets get larger batches.
MAX_BATCHES, MAX_BATCH_SIZE = 500, 1024


def model(name: str) -> Model:
    """A user's own is taken to cost what resnet18 does."""
    return MODELS.get(name) or replace(MODELS["resnet18"], builder=name, batch_norm=False)


def activation_bytes(recipe: Recipe, shape: tuple[int, ...]) -> int:
    """Roughly, and on the high side."""
    per_position = 1000 if model(recipe.model).is_small else 40_000
    return recipe.batch_size * math.prod(shape[:2]) * per_position


def auto_model(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return "mlp"
    height, width, channels = shape
    return (
        "cnn"
        if channels == 1 and 16 <= min(height, width) <= max(height, width) <= 32
        else "convnet"
    )


def least(batch_size: int) -> int:
    """A smaller last batch joins the one before it. Such a step would look like forgetting."""
    return max(2, batch_size // 4)


def named_for(recipe: Recipe, sizes: Iterable[int] | None) -> Recipe:
    """Earlier releases took short steps on images. Only runs in which they did get a new name.

    `sizes` are of the sets that a run trains on, if they are known.
    """
    batch, fewest = recipe.batch_size, least(recipe.batch_size)
    is_changed = sizes is None or any(size > batch and 2 <= size % batch < fewest for size in sizes)
    return replace(recipe, least_batch=fewest) if is_changed else recipe


def complete(chosen: dict[str, Any], shape: tuple[int, ...], size: int, mirrored: bool) -> Recipe:
    """Fill in what is not `chosen`. `mirrored` says that a flip keeps this data's labels right."""
    chosen, is_image = dict(chosen), len(shape) == 3
    if chosen.get("model", "auto") == "auto":
        chosen["model"] = auto_model(shape)
    name = chosen["model"]
    # A user's network may lack batch norm, so it gets the gentler recipe.
    like = MODELS.get(name, MODELS["cnn" if is_image else "mlp"])
    default = like.recipe
    if like.images_only and not is_image:
        raise UserError(f"training.model: {name} needs images, and this data is vectors. Use mlp.")

    augment = chosen.pop("augment", default.crop > 0)
    while not is_image and default.batch_size < min(size / MAX_BATCHES, MAX_BATCH_SIZE):
        default = replace(default, batch_size=2 * default.batch_size)
    batch_size = chosen.get("batch_size", default.batch_size)
    batches = math.ceil(size / batch_size)
    if not is_image or 2 <= size % batch_size < least(batch_size):
        default = replace(default, least_batch=least(batch_size))
    default = replace(
        default,
        epochs=max(default.epochs, min(MAX_EPOCHS, MIN_STEPS // batches)),
        lr=ADAM_LR if chosen.get("optimizer", default.optimizer) == "adam" else default.lr,
        crop=(default.crop or 2) if augment else 0,
        flip=augment and mirrored,
        cutout=default.cutout if augment else 0,
    )
    if default.optimizer == "adam" and chosen.get("optimizer") == "sgd":
        default = replace(default, lr=_PAPER.lr)
    recipe = replace(default, **chosen)
    if not is_image and (recipe.crop or recipe.flip or recipe.cutout):
        raise UserError("training: augment, crop, flip and cutout need images, not vectors.")
    if recipe.optimizer == "adam" or not recipe.momentum:
        recipe = replace(recipe, momentum=0.0, nesterov=False)
    if recipe.precision == "float32" and not like.batch_norm:  # the same runs, so the same name
        recipe = replace(recipe, precision="auto")
    return replace(recipe, weight_decay=float(recipe.weight_decay))
