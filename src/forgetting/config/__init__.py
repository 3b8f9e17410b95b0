"""Settings, recipes, the specs of jobs and the names of their files."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# The workflow's files: inside an installed wheel, or at the top of a checkout.
BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
