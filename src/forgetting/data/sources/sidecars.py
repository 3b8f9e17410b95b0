"""Files that describe an image or a clip, such as 02.json beside 02.png, and so share its fate."""

import collections
import posixpath

from forgetting.data.sources.listing import media_suffixes

Targets = dict[str, list[str]]  # by file, where its copies go


def stem(file: str) -> str:
    return posixpath.splitext(file)[0]


def sidecars(files: list[str]) -> dict[str, list[str]]:
    """By image or clip: 02.json, 02.png.json and macOS's ._02.png are those of 02.png."""
    owners, others = collections.defaultdict(list), []
    for file in files:
        folder, name = posixpath.split(file)
        if name.lower().endswith(media_suffixes()) and not name.startswith("._"):
            owners[file].append(file)
            owners[stem(file)].append(file)
        else:
            others.append((file, posixpath.join(folder, name.removeprefix("._"))))
    found = collections.defaultdict(list)
    for file, plain in others:
        while plain not in owners and plain != stem(plain):
            plain = stem(plain)
        for owner in owners.get(plain, ()):
            found[owner].append(file)
    return dict(found)


def targets(files: list[str], moves: dict[str, str | None]) -> Targets:
    """Given where some images or clips go, or None for nowhere."""
    result = {file: [file] for file in files}
    by_owner = sidecars([file for file in files if not file.endswith("/")]) if moves else {}
    result |= {file: [] for owned in by_owner.values() for file in owned}
    for owner, owned in by_owner.items():
        if (target := moves.get(owner, owner)) is not None:
            old, new = (posixpath.basename(stem(path)) for path in (owner, target))
            for file in owned:
                name = posixpath.basename(file).replace(old, new, 1)
                result[file].append(posixpath.join(posixpath.dirname(target), name))
    return result | {file: [target] if target else [] for file, target in moves.items()}
