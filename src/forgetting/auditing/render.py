"""A template, its values and its figures → a page."""

from pathlib import Path
from typing import Any

from forgetting.auditing.page import media

TEMPLATES = Path(__file__).parent / "templates"


def render(template: str, figures: list[Path], **values: Any) -> bytes:
    import jinja2  # planning does without it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["grouped"] = "{:,.0f}".format
    pictures = {path.stem: media.uri("image/png", path.read_bytes()) for path in figures}
    page = environment.get_template(template).render(figures=pictures, **values)
    return page.encode(errors="backslashreplace")  # a file name need not be valid Unicode
