"""GPU speed against baselines, side by side, on random data of the real sets' sizes."""

import argparse
from dataclasses import replace

import torch
from epochs import OurLoop, median_seconds, random_data
from plain import PlainLoop, ResearchLoop

from forgetting.config.recipes import MODELS
from forgetting.training.batches import crop_and_flip
from forgetting.training.graphs import GraphTrainer


class TunedLoop(PlainLoop):
    """Augments on the device, a batch at a time."""

    def augmented(self, x):
        if not self.recipe.crop:
            return x
        shifts = torch.randint(2 * self.recipe.crop + 1, (len(x), 2), device=x.device)
        flips = torch.rand(len(x), device=x.device) < 0.5
        return crop_and_flip(x.permute(0, 2, 3, 1), self.recipe.crop, shifts, flips).permute(
            0, 3, 1, 2
        )


def compare(recipe, data, device):
    mixed = replace(recipe, precision="bfloat16")
    loops = {
        "ours, float32": OurLoop(recipe, *data, device),
        "ours, bfloat16": OurLoop(mixed, *data, device),
        "tuned plain loop": TunedLoop(mixed, *data, device),
    }
    if device == "cuda":
        loops["ours, bfloat16, graph"] = OurLoop(mixed, *data, device, driver=GraphTrainer)
        loops["tuned plain loop, compiled"] = compiled = TunedLoop(mixed, *data, device)
        compiled.model = torch.compile(compiled.model)
    wait = torch.get_device_module(device).synchronize
    took = median_seconds({name: loop.epoch for name, loop in loops.items()}, 3, wait)
    took |= median_seconds({"DataLoader loop": ResearchLoop(recipe, *data, device).epoch}, 1, wait)
    for name, seconds in took.items():
        print(
            f"{recipe.model}, {name}: {seconds:.2f} s an epoch, "
            f"{seconds / min(took.values()):.1f}× the fastest"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--share", type=float, default=1, help="of the data, for a quick trial")
    arguments = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name() if arguments.device == "cuda" else "CPU", torch.__version__)
    for model, count, shape in [("resnet18", 50_000, (32, 32, 3)), ("cnn", 60_000, (28, 28, 1))]:
        recipe = replace(MODELS[model].recipe, flip=model == "resnet18")
        compare(
            recipe, random_data(int(count * arguments.share), shape, classes=10), arguments.device
        )
