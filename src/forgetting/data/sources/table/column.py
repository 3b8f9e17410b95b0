"""A table's column, and what kind of values it holds."""

import contextlib
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forgetting.core.names import in_words
from forgetting.data.sources.listing import media_suffixes
from forgetting.data.sources.table import values

SAMPLE = 500
MOSTLY = 0.9
MAX_CATEGORIES = 100
PROSE_WORDS = 3
_DATE_NAME = (
    r"\b(\w*(?<!up)(?<!candi)date|datetime|timestamp|day|dob|born|joined|created)\b|\w (at|on)$"
)
_WORD = r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|\S+"  # Thai, Japanese and Chinese have no spaces


def plain(name: object) -> str:
    """A column's name, whatever its case and spacing."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def find(columns: list["Column"], name: str) -> "Column | None":
    """By its very name, or else by one that differs in case or spacing, if only one does."""
    exact = [column for column in columns if column.name == name]
    alike = exact or [column for column in columns if plain(column.name) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def is_list(kind: pa.DataType) -> bool:
    return (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    )


def _strings(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.fill_null(cells.cast(pa.string()), "")


@dataclass(eq=False)
class Column:
    name: str
    cells: pa.ChunkedArray  # text, or of whatever type a Parquet or Arrow file gave them
    holds_classes: bool = False  # as the file itself says
    position: int | None = None  # in a row of the file, where rows are lists

    @cached_property
    def sample(self) -> list[str]:
        """Cells from all over the column, without the missing ones."""
        count = len(self.cells)
        rows = np.sort(np.random.default_rng(0).choice(count, min(count, SAMPLE), replace=False))
        cells = _strings(self.cells.take(rows)).to_pylist()
        if count > SAMPLE and all(cell.lower() in values.MISSING for cell in cells):
            cells = self.distinct[0][:SAMPLE]
        return [cell for cell in cells if cell.lower() not in values.MISSING]

    @cached_property
    def distinct(self) -> tuple[list[str], np.ndarray]:
        """The different texts, and each cell's index among them."""
        cells = _strings(self.cells)
        texts = pc.unique(cells)
        spellings = [unicodedata.normalize("NFC", text.strip()) for text in texts.to_pylist()]
        numbers: dict[str, int] = {}
        codes = np.array([numbers.setdefault(text, len(numbers)) for text in spellings])
        return list(numbers), codes[pc.index_in(cells, texts).to_numpy()]

    @property
    def texts(self) -> list[str]:
        return pc.utf8_trim_whitespace(_strings(self.cells)).to_numpy().tolist()

    @cached_property
    def may_name_files(self) -> bool:
        if self.kind in ("file", "vector", "other"):
            return self.kind == "file"
        return self._share(r".*\w\.[A-Za-z]\w{0,7}") >= MOSTLY

    @property
    def paths(self) -> list[str]:
        """Of a column of files. A cell that holds its file itself has none."""
        if not self.holds_files:
            return self.texts
        is_outside = pc.is_null(pc.struct_field(self.cells, "bytes"))
        return _strings(
            pc.if_else(is_outside, pc.struct_field(self.cells, "path"), None)
        ).to_pylist()

    @property
    def key(self) -> int | str:
        """Of its cell in a row of the file."""
        return self.name if self.position is None else self.position

    def _share(self, pattern: str) -> float:
        matches = re.compile(pattern).fullmatch
        return sum(bool(matches(cell)) for cell in self.sample) / len(self.sample)

    @cached_property
    def unit(self) -> str:
        """What follows every number, as in 3750 g."""
        matches = [re.fullmatch(values.WITH_UNIT, cell) for cell in self.sample[:50]]
        units = {match["unit"] if match else "" for match in matches}
        return units.pop() if len(units) == 1 else ""

    @property
    def holds_files(self) -> bool:
        """Their bytes, as Hugging Face stores images and sound, and not only their names."""
        return pa.types.is_struct(self.cells.type) and "bytes" in self.cells.type.names

    @cached_property
    def holds_serial_dates(self) -> bool:
        """Days since 1899, as a spreadsheet saves dates. Only the name tells them from amounts."""
        if not re.search(_DATE_NAME, in_words(self.name)):
            return False
        return all(map(values.is_serial_date, self.sample))

    @cached_property
    def kind(self) -> str:
        """One of file, vector, date, number, prose, word and other."""
        stored = self.cells.type
        if self.holds_files:
            return "file"
        if is_list(stored) and pa.types.is_floating(stored.value_type):
            return "vector"
        if pa.types.is_nested(stored) or "binary" in str(stored) or not self.sample:
            return "other"
        named_files = sum(cell.lower().endswith(media_suffixes()) for cell in self.sample)
        if 2 * named_files > len(self.sample):
            return "file"
        if self.holds_serial_dates:
            return "date"
        if self._share(values.NUMBER) >= MOSTLY and self._share(values.DATE) < 0.5:
            return "number"
        if self.unit:
            return "number"
        if self._share(values.DATE) >= MOSTLY:
            return "date"
        words = np.mean([len(re.findall(_WORD, cell)) for cell in self.sample])
        return "prose" if words >= PROSE_WORDS and self.is_varied else "word"

    @property
    def is_varied(self) -> bool:
        """Whether it has too many different values to be a category."""
        different = len(set(self.sample))
        return different > min(2 * MAX_CATEGORIES, max(2, len(self.sample) / 2))

    @property
    def is_nearly_unique(self) -> bool:
        return len(set(self.sample)) >= MOSTLY * len(self.sample)

    @property
    def could_be_classes(self) -> bool:
        if self.kind == "number":
            is_whole = self._share(r"(?i)-?\d+(\.0+)?|true|false") == 1
            return is_whole and 2 <= len(set(self.sample)) <= max(2, min(20, len(self.sample) / 2))
        # All values count here, since - or none may be a class.
        return self.kind == "word" and not self.is_varied and len({*self.distinct[0]} - {""}) >= 2

    def _plain_numbers(self) -> np.ndarray | None:
        """Arrow is far quicker than a look at each spelling, where every cell is as Python's."""
        with contextlib.suppress(pa.ArrowInvalid):
            return self.cells.cast(pa.float64(), safe=False).to_numpy()
        missing = pc.is_in(pc.utf8_lower(self.cells), pa.array(values.MISSING))
        with contextlib.suppress(pa.ArrowInvalid):
            return pc.if_else(missing, None, self.cells).cast(pa.float64()).to_numpy()
        return None

    def numbers(self, has_decimal_comma: bool = False) -> tuple[np.ndarray, list[str]]:
        """As floats, and the cells that are neither numbers nor missing."""
        if not has_decimal_comma and (found := self._plain_numbers()) is not None:
            return found, []
        spellings, codes = self.distinct
        found = values.numbers(
            [text.removesuffix(self.unit) for text in spellings], has_decimal_comma
        )
        failed = (spellings[index] for index in np.flatnonzero(np.isnan(found)))
        return found[codes], [text for text in failed if text.lower() not in values.MISSING]

    def replace(self, cells: pa.ChunkedArray) -> None:
        self.cells = cells
        vars(self).pop("distinct", None)

    def append(self, other: "Column") -> None:
        """Its kind stays what its first cells made it."""
        both = [self.cells, other.cells]
        if self.cells.type != other.cells.type:
            common = self.cells.type if pa.types.is_nested(self.cells.type) else pa.string()
            both = [cells.cast(common) for cells in both]
        self.replace(
            pa.chunked_array([chunk for cells in both for chunk in cells.chunks], both[0].type)
        )
