import errno
import os
import pickle
from pathlib import Path

import pytest
from conftest import build

from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.workflow import stamp


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("content", "message"),
    [({"x": Payload()}, "not plain data"), ({"format": 99}, "newer release")],
)
def test_what_cannot_be_read_safely_is_refused(content, message):
    Path("run.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(UserError, match=message):
        store.read_pickle(Path("run.pkl"))
    assert not Path("ran").exists()


def test_a_full_disk_names_the_file_and_keeps_its_old_content(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    store.write_text(Path("table.csv"), "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match=r"Cannot write table\.csv: No space.*Free some space"):
        store.write_text(Path("table.csv"), "new")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_an_orphan_and_its_successor_never_mix_their_bytes():
    with store.atomic(Path("run")) as orphan:
        orphan.write(b"aa")
        store.write_text(Path("run"), "bbbb")
        orphan.write(b"aa")
        assert Path("run").read_bytes() == b"bbbb"
    assert Path("run").read_bytes() == b"aaaa"


def test_an_orphan_of_another_config_may_not_write_a_table():
    build({"max_train": 20, "max_test": 10}, "subsets/random-50.csv")
    with pytest.raises(UserError, match="another config"):
        stamp.require_shown("old")
