"""GPU speed: epochs beside baselines, on random data of the real sets' sizes; and whole jobs."""

import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from common import FORGETTING, parser, timed
from epochs import OurLoop, median_seconds, random_data
from plain import PlainLoop, ResearchLoop

from forgetting.config.recipes import MODELS
from forgetting.training.batches import crop_and_flip

CIFAR, MNIST = (50_000, (32, 32, 3)), (60_000, (28, 28, 1))
CASES = {"resnet18": CIFAR, "resnet9": CIFAR, "convnet": CIFAR, "cnn": MNIST}
STREAMS, ON_STREAMS = 4, "ours, for each of several runs on streams"
FAST = ["--configfile", "cifar10_fast", "--config"]
BRIEF = [*FAST, "seeds=1", "training.epochs=2"]
JOBS = {  # the target in results/, and its options
    "cifar10_fast": ("figures/removal_curve.png", FAST),
    "noisy labels": ("figures/noisy_labels.png", FAST),
    "the chance driver": ("tables/chance_forgetting.csv", BRIEF),
    "the continual driver": ("tables/continual_learning.csv", BRIEF),
    "the held-out driver": ("summary.json", BRIEF),
    "wrn28_10": ("tables/examples.csv", [*BRIEF, "training.model=wrn28_10"]),
    "an own model": ("tables/examples.csv", [*BRIEF, "training.model=torchvision.models:resnet18"]),
    "an encoder": (
        "summary.json",
        ["--config", "dataset=cifar10", "encoder=facebook/dinov2-small"],
    ),
    "slides_cifar10": ("figures/removal_curve.png", ["--configfile", "slides_cifar10", "--config"]),
}


class TunedLoop(PlainLoop):
    """Augments on the device, a batch at a time."""

    def augmented(self, x):
        if not self.recipe.crop:
            return x
        shifts = torch.randint(2 * self.recipe.crop + 1, (len(x), 2), device=x.device)
        flips = torch.rand(len(x), device=x.device) < 0.5
        images = crop_and_flip(x.permute(0, 2, 3, 1), self.recipe.crop, shifts, flips)
        return images.permute(0, 3, 1, 2)


class OnStreams:
    """Several of our runs in one process, stepped in turn, each on a stream of its own."""

    def __init__(self, recipe, data, count):
        self.loops = [OurLoop(recipe, *data, "cuda", seed=seed) for seed in range(count)]
        self.streams = [torch.cuda.Stream() for _ in self.loops]
        torch.cuda.synchronize()

    def epoch(self):
        for _ in range(self.loops[0].batches):
            for loop, stream in zip(self.loops, self.streams, strict=True):
                with torch.cuda.stream(stream):
                    next(loop.steps)


def epochs(model, device, share):
    (count, shape), recipe = CASES[model], MODELS[model].recipe
    recipe, data = replace(recipe, flip=recipe.crop > 0), random_data(int(count * share), shape)
    loops = {"ours": OurLoop(recipe, *data, device)}
    same = replace(recipe, precision=loops["ours"].trainer.pace.precision)
    loops["tuned plain loop"] = TunedLoop(same, *data, device)
    if device == "cuda":
        loops["ours, eager"] = OurLoop(recipe, *data, device, graph=False, compiles=False)
        loops["tuned plain loop, compiled"] = compiled = TunedLoop(same, *data, device)
        compiled.model = torch.compile(compiled.model, mode="reduce-overhead")
        loops[ON_STREAMS] = OnStreams(recipe, data, STREAMS)
    wait = torch.get_device_module(device).synchronize
    took = median_seconds({name: loop.epoch for name, loop in loops.items()}, 3, wait)
    if ON_STREAMS in took:
        took[ON_STREAMS] /= STREAMS
    (x, y), test = data
    twentieth = [(x[: len(x) // 20], y[: len(x) // 20]), [a[: len(a) // 20] for a in test]]
    research = ResearchLoop(recipe, *twentieth, device)
    took["DataLoader loop, scaled up"] = 20 * median_seconds({0: research.epoch}, 1, wait)[0]
    print(model, loops["ours"].trainer.pace)
    for name, seconds in took.items():
        print(f"  {name}: {seconds:.2f} s an epoch, {seconds / took['ours']:.2f}× ours", flush=True)


def job(name, device, data_root):
    target, options = JOBS[name]
    settings = [f"data_root={Path(data_root).resolve()}", f"device={device}"]
    with tempfile.TemporaryDirectory() as folder:
        command = [*FORGETTING, "run", f"results/{target}", "--cores", "8", *options, *settings]
        print(f"{name}: {timed(command, folder)[0]:.0f} s", flush=True)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=[*CASES, *JOBS], default=[*CASES, *JOBS])
    options.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    options.add_argument("--share", type=float, default=1, help="of the data, for a quick trial")
    arguments = options.parse_args()
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name() if arguments.device == "cuda" else "CPU", torch.__version__)
    for name in arguments.only:
        if name in CASES:
            epochs(name, arguments.device, arguments.share)
        else:
            job(name, arguments.device, arguments.data_root)
