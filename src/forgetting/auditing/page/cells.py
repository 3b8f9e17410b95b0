"""A table's cells, as its files have them."""

import functools

import numpy as np
import pandas as pd

from forgetting.config.specs import Data
from forgetting.data.examples import Examples
from forgetting.data.sources.survey import base_folder
from forgetting.data.sources.table.column import find
from forgetting.data.sources.table.sheets import read_sheet

MAX_CHARACTERS = 200


class Cells:
    def __init__(self, source: Data, examples: Examples, inputs: np.ndarray) -> None:
        self.table, self.inputs = examples.table, inputs
        named = [column for column, _ in examples.features]
        if not named and examples.kind != "text":
            named = [str(number + 1) for number in range(inputs.shape[1])]
        self.column_of_feature, self.columns = pd.factorize(np.array(named, object))
        # A file of plain numbers need not be read again.
        self.are_numbers = all(column == name for column, name in examples.features)
        base = base_folder(source.source)
        self.sheet = functools.cache(lambda file: read_sheet(base / file, source.options, []))

    def _from_files(self, columns: np.ndarray, positions: np.ndarray) -> np.ndarray:
        assert self.table
        distinct, which = np.unique(positions, return_inverse=True)
        places = pd.DataFrame(map(self.table.place, distinct), columns=["file", "row"]).iloc[which]
        places = places.assign(column=self.columns[columns]).reset_index(drop=True)
        texts = np.full(len(places), "", object)
        for (file, name), wanted in places.groupby(["file", "column"])["row"]:
            if column := find((sheet := self.sheet(file)).columns, name):
                cells = column.cells.take(np.searchsorted(sheet.rows, wanted)).to_pylist()
                texts[wanted.index] = ["" if c is None else str(c)[:MAX_CHARACTERS] for c in cells]
        return texts

    def at(self, columns: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The two are broadcast against each other."""
        columns, positions = np.broadcast_arrays(columns, positions)
        if self.are_numbers or not columns.size:
            numbers = self.inputs[positions, columns].ravel().tolist() if columns.size else []
            texts = np.array([f"{number:.7g}" for number in numbers], object)
        else:
            texts = self._from_files(columns.ravel(), positions.ravel())
        return texts.reshape(columns.shape)
