import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

HERE = Path(workflow.snakefile).parent
if (HERE / "src" / "forgetting").is_dir():  # a checkout runs its own code, installed or not
    sys.path.insert(0, str(HERE / "src"))


configfile: str(HERE / "config" / "config.yaml")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/forgetting.smk"
include: "workflow/rules/removal.smk"
include: "workflow/rules/noise.smk"
include: "workflow/rules/study.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/report.smk"


rule all:
    """The removal curve, the forgetting histogram and the noisy-label figure."""
    default_target: True
    input:
        wiring.group("all"),


rule study:
    """Every experiment that applies to the config."""
    input:
        wiring.group("study"),
