# Train with statistics on data with flipped labels or with noisy pixels.
use rule train_with_stats as train_noisy with:
    output:
        update("<results>/runs/{dataset}/noisy/{model}-{noise}-{key}/seed{seed}.pkl"),
    log:
        "<results>/logs/train_noisy/{dataset}/{model}-{noise}-{key}/seed{seed}.log",
    priority: 0
