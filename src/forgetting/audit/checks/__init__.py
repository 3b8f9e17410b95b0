"""A module per check. Sentences of one kind, and lists of cards, are shown in this order."""

from forgetting.audit.checks import accuracy, columns, duplicates, gain, labels, outliers, reading

CHECKS = (
    accuracy.CHECK,
    labels.CHECK,
    labels.OF_TEST_SPLIT,
    columns.CHECK,
    duplicates.CHECK,
    outliers.CHECK,
    gain.CHECK,
    reading.CHECK,
)
TABLES = {check.name: check for check in CHECKS if check.table}
