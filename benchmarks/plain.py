"""Baselines: training as people write it in PyTorch, with none of this project's speed-ups."""

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.transforms import v2

from forgetting.config import recipes
from forgetting.core.references import resolve
from forgetting.models.conv_pool import ConvPool


def plain_model(name, shape, num_classes, dropout=0.0):
    """The same network, on torch's own operators."""
    model = resolve(recipes.model(name).builder)(shape, num_classes, dropout)
    for index, layer in enumerate(model):
        if isinstance(layer, ConvPool):
            convolution = nn.Conv2d(layer.in_channels, layer.out_channels, 5)
            convolution.load_state_dict(layer.state_dict())
            model[index] = nn.Sequential(convolution, nn.MaxPool2d(2), nn.ReLU(inplace=True))
    return model


class PlainLoop:
    """Tensors on the device, channels-last, fused SGD, evaluation each epoch, and no recording."""

    def __init__(self, recipe, train, test, device="cpu", epochs=None):
        """`train` and `test` are (inputs, labels) arrays, with images channels-last."""
        self.recipe, self.device = recipe, torch.device(device)
        (self.x, self.y), (self.test_x, self.test_y) = (
            self.tensors(*pair) for pair in (train, test)
        )
        model = plain_model(recipe.model, self.x.shape[1:], int(self.y.max()) + 1, recipe.dropout)
        self.model = model.to(device, memory_format=torch.channels_last)
        options = {
            key: getattr(recipe, key) for key in ("lr", "momentum", "nesterov", "weight_decay")
        }
        self.optimizer = torch.optim.SGD(self.model.parameters(), **options, fused=True)
        steps = (epochs or recipe.epochs) * -(-len(self.y) // recipe.batch_size)
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimizer,
            recipe.lr,
            steps,
            pct_start=0.2,
            anneal_strategy="linear",
            cycle_momentum=False,
        )
        crop = [v2.RandomCrop(self.x.shape[2:], recipe.crop)] if recipe.crop else []
        transforms = crop + [v2.RandomHorizontalFlip()] * recipe.flip
        self.transform = v2.Compose(transforms) if transforms else None

    def tensors(self, inputs, labels):
        x = torch.tensor(inputs, dtype=torch.float32, device=self.device)
        x = (x - x.mean()) / x.std()
        return x.permute(0, 3, 1, 2) if x.ndim == 4 else x, torch.tensor(
            labels, device=self.device
        ).long()

    def batches(self):
        for ids in torch.randperm(len(self.y), device=self.device).split(self.recipe.batch_size):
            yield ids, self.augmented(self.x[ids]), self.y[ids]

    def augmented(self, x):
        if not self.transform:
            return x
        x = torch.stack([self.transform(image) for image in x])
        return x.contiguous(memory_format=torch.channels_last)

    def observe(self, ids, logits, labels):
        pass

    def epoch(self):
        """Returns the test accuracy."""
        mixed = torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.recipe.precision == "bfloat16"
        )
        self.model.train()
        for ids, x, y in self.batches():
            self.optimizer.zero_grad()
            with mixed:
                logits = self.model(x)
                loss = F.cross_entropy(logits, y)
            self.observe(ids, logits, y)
            loss.backward()
            self.optimizer.step()
            self.schedule.step()
        self.model.eval()
        with torch.inference_mode(), mixed:
            predicted = torch.cat([self.model(x).argmax(1) for x in self.test_x.split(128)])
        return 100 * (predicted == self.test_y).float().mean().item()


class ResearchLoop(PlainLoop):
    """A DataLoader that transforms PIL images one by one, and statistics kept per example."""

    def __init__(self, recipe, train, test, device="cpu", epochs=None, workers=0):
        super().__init__(recipe, train, test, device, epochs)
        self.model.to(memory_format=torch.contiguous_format)
        (self.images, self.labels), self.statistics = train, {}
        scale = [
            v2.PILToTensor(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.5], [0.25]),
        ]
        self.pipeline = v2.Compose([v2.ToPILImage(), *filter(None, [self.transform]), *scale])
        self.loader = torch.utils.data.DataLoader(
            self, recipe.batch_size, True, num_workers=workers
        )

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return index, self.pipeline(self.images[index]), int(self.labels[index])

    def batches(self):
        for ids, x, y in self.loader:
            yield ids, x.to(self.device), y.to(self.device)

    def observe(self, ids, logits, labels):
        losses = F.cross_entropy(logits, labels, reduction="none")
        for index, row, label, loss in zip(
            ids.tolist(), logits.detach(), labels, losses, strict=True
        ):
            top = row.topk(2)
            right = bool(top.indices[0] == label)
            margin = row[label].item() - top.values[int(right)].item()
            self.statistics.setdefault(index, []).append((loss.item(), right, margin))
