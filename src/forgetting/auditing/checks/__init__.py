"""A module per check. Sentences of one kind, and lists of cards, are shown in this order."""

from forgetting.auditing.checks import (
    accuracy,
    columns,
    duplicates,
    folds,
    gain,
    labels,
    outliers,
    probabilities,
    quality,
    reading,
    shortcuts,
    splits,
    spot_check,
)

CHECKS = (
    splits.CHECK,
    accuracy.CHECK,
    folds.CHECK,
    labels.CHECK,
    labels.OF_TEST_SPLIT,
    labels.OF_FURTHER_SPLITS,
    spot_check.CHECK,
    columns.CHECK,
    shortcuts.CHECK,
    probabilities.CHECK,
    duplicates.CHECK,
    quality.CHECK,
    outliers.CHECK,
    gain.CHECK,
    reading.CHECK,
)
TABLES = {check.name: check for check in CHECKS if check.table}
