# Record a clone that takes the real network's gradients, shuffled within each tensor.
use rule train_with_stats as train_chance with:
    output:
        update("<results>/runs/{dataset}/chance/{model}-{key}/seed{seed}.pkl"),
    log:
        "<results>/logs/train_chance/{dataset}/{model}-{key}/seed{seed}.log",
    priority: 0


# Train on two partitions in turn, and track the accuracy on both.
use rule train_with_stats as train_continual with:
    output:
        update("<results>/runs/{dataset}/continual/{model}-{subset}-{key}/seed{seed}.pkl"),
    log:
        "<results>/logs/train_continual/{dataset}/{model}-{subset}-{key}/seed{seed}.log",
    priority: 0
