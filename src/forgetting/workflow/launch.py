"""Run a step with this very copy of the package, in any environment that has its dependencies."""

import gc
import importlib.util
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    gc.set_threshold(200_000)  # collecting while torch imports costs a fifth of a short job
    spec = importlib.util.spec_from_file_location(
        "forgetting", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["forgetting"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["forgetting"])

    from forgetting.workflow.job import main

    status = main()
    sys.stdout.flush()
    os._exit(status)  # every file is closed, and torch is slow to tear down
