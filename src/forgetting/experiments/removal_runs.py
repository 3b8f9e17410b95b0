"""The accuracy of each run behind the removal curve."""

import pandas as pd

from forgetting.experiments.parts.curves import Curve, curve
from forgetting.experiments.plan import Needs, Plan


def needs(plan: Plan) -> Needs:
    return {"runs": curve(plan, plan.removal)}


def table(runs: Curve) -> pd.DataFrame:
    return runs.per_run()
