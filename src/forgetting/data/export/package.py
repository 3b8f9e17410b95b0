"""The XML files inside a workbook."""

import io
import posixpath
import zipfile
from pathlib import Path
from typing import Any

from lxml import etree

from forgetting.data.sources.table import files

Element = Any
_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)


def _listing_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
    """Those that are parsed are written anew, and the rest copied."""

    def __init__(self, path: Path) -> None:
        with files.open_bytes(path) as file:
            self.archive = zipfile.ZipFile(io.BytesIO(file.read()))
        self.parsed: dict[str, Element] = {}
        self.names = self.archive.namelist()

    def __getitem__(self, name: str) -> Element:
        if name not in self.parsed:
            self.parsed[name] = etree.fromstring(self.archive.read(name), _PARSER)
        return self.parsed[name]

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and the name of each file that `part` refers to."""
        folder = posixpath.dirname(part)
        if (listing := _listing_of(part)) not in self.names:
            return {}
        return {
            link.get("Id"): (
                link.get("Type").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:],
            )
            for link in etree.fromstring(self.archive.read(listing), _PARSER)
        }

    def linked(self, part: str, kind: str) -> list[str]:
        return [name for its_kind, name in self.links(part).values() if its_kind == kind]

    def remove(self, part: str, name: str) -> None:
        """A file that `part` refers to."""
        self.names.remove(name)
        for listing in (self[_listing_of(part)], self["[Content_Types].xml"]):
            for entry in list(listing):
                if entry.get("Target", entry.get("PartName", "")).endswith(
                    posixpath.basename(name)
                ):
                    listing.remove(entry)

    def content(self) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
            for member in map(self.archive.getinfo, self.names):
                content = self.archive.read(member)
                if (tree := self.parsed.get(member.filename)) is not None:
                    content = etree.tostring(tree, encoding="UTF-8", xml_declaration=True)
                copy.writestr(member, content)
        return buffer.getvalue()
