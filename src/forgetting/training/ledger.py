"""Rows that are kept while a network trains."""

from collections.abc import Iterable

import torch
from torch import Tensor

Rows = dict[str, Tensor]  # columns of equal length


def _form(rows: Rows) -> list[tuple]:
    return [(column.dtype, column.device, column.shape[1:]) for column in rows.values()]


class Ledger:
    """Copies rows into blocks of about `block_values` numbers a column, which it makes ahead.

    A small tensor kept from every step would lie between the large ones that the step frees. glibc
    could then not use their memory again, and the process would grow by megabytes a step.
    """

    def __init__(self, block_values: int, earlier: Iterable[Rows] = ()) -> None:
        self._block_values = block_values
        self._closed = list(earlier)
        self._block: Rows = {}
        self._filled = self._capacity = 0

    def __bool__(self) -> bool:
        return bool(self._closed or self._block)

    def append(self, rows: Rows) -> None:
        count = len(next(iter(rows.values())))
        if self._filled + count > self._capacity or _form(rows) != _form(self._block):
            self._closed, self._filled = self.parts(), 0
            width = max(column.shape[1:].numel() for column in rows.values())
            self._capacity = max(count, self._block_values // width)
            with torch.inference_mode(False):  # or only that mode could write to it
                self._block = {
                    name: column.new_empty(self._capacity, *column.shape[1:])
                    for name, column in rows.items()
                }
        for name, column in rows.items():
            self._block[name][self._filled : self._filled + count] = column
        self._filled += count

    def parts(self) -> list[Rows]:
        """In order. The last is a copy, since a view would keep or save its whole block."""
        latest = {name: column[: self._filled].clone() for name, column in self._block.items()}
        return [*self._closed, *([latest] if latest else [])]
