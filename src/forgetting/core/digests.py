"""Short digests of values and of files."""

import hashlib
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from forgetting.core import home, store


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def content_digest(content: bytes | Path) -> str:
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_cache(name: str, folder: Path | None = None) -> dict[str, Any]:
    try:
        return json.loads(((folder or home.cache()) / f"{name}.json").read_bytes())
    except (OSError, ValueError):
        return {}


def write_cache(name: str, content: dict[str, Any], folder: Path | None = None) -> None:
    store.write_text((folder or home.cache()) / f"{name}.json", json.dumps(content))


def with_progress[Item](items: Sequence[Item], what: str) -> Iterable[Item]:
    """Shows a bar if there are many items and they take more than a moment."""
    if len(items) < 1000:
        return items
    from tqdm import tqdm

    return tqdm(items, what, unit=" files", delay=3, mininterval=1, leave=False)


def file_digests(base: Path, names: Sequence[str]) -> dict[str, str]:
    """Of each file's content. A file is read again only if its size or times changed."""
    cache = f"files-{digest(str(base.resolve()))}"
    known, contents, changed = read_cache(cache), {}, False
    for name in with_progress(names, "Checking"):
        try:
            status = (base / name).stat()
            signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if name not in known or known[name][0] != signature:
                known[name] = signature, content_digest(base / name)
                changed = True
            contents[name] = known[name][1]
        except OSError:
            contents[name] = "unreadable"  # preparing the data reports it, with all the others
    if changed:
        write_cache(cache, known)
    return contents


def files_digest(base: Path, names: Sequence[str]) -> str:
    """Of the files' names and content."""
    return digest(file_digests(base, names))
