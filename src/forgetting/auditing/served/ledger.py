"""The file of corrections that a served review keeps up to date."""

import contextlib
import csv
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock

from forgetting.auditing.page.deck import Deck
from forgetting.core import store
from forgetting.core.digests import digest
from forgetting.steps import correct
from forgetting.steps.correct import COLUMNS, Decision, Row

HEADER = f"{','.join(COLUMNS)}\r\n".encode()


class Ledger:
    """The file is the truth, so what a spreadsheet or a second review wrote into it counts."""

    def __init__(self, path: Path, deck: Deck, mark: str) -> None:
        self.path, self.deck, self.mark = path.resolve(), deck, mark
        name = f"forgetting-{os.getuid()}-review-{digest(str(self.path))}.lock"
        self._lock = FileLock(Path(tempfile.gettempdir(), name))
        self._decided: dict[int, Decision] = {}
        # Kept, so that a decision need not encode all the others.
        self._lines: dict[int, bytes] = {}
        self._seen: tuple[int, ...] = ()
        self._is_all_ours = True
        self.decided()

    def _state(self) -> tuple[int, ...]:
        with contextlib.suppress(FileNotFoundError):
            about = self.path.stat()
            return about.st_ino, about.st_mtime_ns, about.st_size
        return ()

    def _encoded(self, decided: dict[int, Decision]) -> Iterator[tuple[int, bytes]]:
        for position, row in zip(decided, self.deck.review_rows(decided), strict=True):
            csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow([*row, self.mark])
            yield position, line.getvalue().encode()

    def _catch_up(self) -> None:
        """A file that was deleted is written again, since nothing says that it was meant."""
        if (state := self._state()) not in (self._seen, ()):
            rows = correct.read_review(self.path)
            self._decided = correct.decisions(rows, self.deck.examples, str(self.path), self.mark)
            self._lines, self._seen = dict(self._encoded(self._decided)), state
            self._is_all_ours = self.path.read_bytes() == HEADER + b"".join(self._lines.values())

    def _keep_what_is_not_ours(self) -> None:
        """Further columns, such as a reviewer's notes, are not written again."""
        if self._state() and not self._is_all_ours:
            copy = store.unused_path(self.path.with_stem(f"{self.path.stem}-before"))
            with store.atomic(copy) as file:
                file.write(self.path.read_bytes())
            print(f"{self.path} is rewritten. It was as in {copy}.", file=sys.stderr)

    def decided(self) -> dict[int, Decision]:
        """By position. It is replaced, and never changed."""
        with self._lock:
            self._catch_up()
            return self._decided

    def change(self, rows: list[Row], cleared: Iterable[int] = ()) -> None:
        """It returns once they are on disk."""
        new = correct.decisions(dict(enumerate(rows, 1)), self.deck.examples, "the page", self.mark)
        with self._lock:
            self._catch_up()
            self._keep_what_is_not_ours()
            decided, lines = self._decided | new, self._lines | dict(self._encoded(new))
            for position in cleared:
                if decided.pop(position, None):
                    del lines[position]
            with store.atomic(self.path) as file:
                if self.path.exists():
                    shutil.copymode(self.path, file.name)
                file.write(HEADER + b"".join(lines.values()))
            self._decided, self._lines = decided, lines
            self._seen, self._is_all_ours = self._state(), True
