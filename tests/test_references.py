from pathlib import Path

import pytest

from forgetting.core import references
from forgetting.core.errors import UserError

MODEL = '''
import torch
from helpers import width

UNUSED = 1

class Net(torch.nn.Linear):
    def __repr__(self, *, prefix=""):
        return f"{prefix}{self.in_features:>{width()}d}{'é'!r:}"

def build(num_classes: int):
    """Docs."""
    return Net(width(), num_classes)
'''
HELPERS = "SIZE = 3\ndef width():\n    return SIZE\ndef other():\n    return 0\n"


def digest(model=MODEL, helpers=HELPERS):
    Path("net.py").write_text(model)
    Path("helpers.py").write_text(helpers)
    references._find.cache_clear()
    return references.code_digest("net:build")


def test_the_digest_is_the_same_in_every_python():
    assert digest() == "39025f9863"


@pytest.mark.parametrize(
    ("old", "new"),
    [("Docs.", "More."), (": int", ""), ("UNUSED = 1", "# gone"), ("return 0", "return 1")],
)
def test_edits_that_do_not_count(old, new):
    assert digest(MODEL.replace(old, new), HELPERS.replace(old, new)) == digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SIZE = 3", "SIZE = 3.0"),
        ("nn.Linear", "nn.Bilinear"),
        ("import torch", "import jax as torch"),
        ("UNUSED = 1", "torch.manual_seed(0)"),
        ("def other():", "SIZE += 1\ndef other():"),
    ],
)
def test_edits_that_count(old, new):
    assert digest(MODEL.replace(old, new), HELPERS.replace(old, new)) != digest()


def test_a_missing_function_is_named():
    with pytest.raises(UserError, match="defines no 'build'"):
        digest("x = 1")
