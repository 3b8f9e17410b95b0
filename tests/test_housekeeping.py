"""`forgetting status`, `adopt` and `clean`."""

from pathlib import Path

import pytest
from conftest import FIGURE, build, study_of

from forgetting.core.errors import UserError
from forgetting.workflow import housekeeping

pytestmark = pytest.mark.xdist_group("reruns")
ROWS = "a,b,label\n" + "".join(f"{i % 7},{i % 5},{i % 2}\n" for i in range(30))
OWN = {"dataset": "t.csv", "seeds": [1], "training": {"epochs": 1}}


def runs():
    return set(Path("results").glob("runs/**/*.pkl"))


@pytest.fixture
def built():
    Path("t.csv").write_text(ROWS)
    build(OWN, "tables/examples.csv")
    return runs()


def test_after_a_code_edit_runs_stay_until_they_are_adopted(project):
    old = set(project.runs())
    assert "Runs: 3 done, 0 to do" in project.forgetting("status", FIGURE)
    project.edit("training/optimizer.py", "WARM_UP = 0.2", "WARM_UP = 1 / 5")
    assert "Runs: 0 done, 3 to do" in project.forgetting("status", FIGURE)
    assert "Nothing was deleted" in project.forgetting("clean", "--delete", succeeds=False)
    project.run("results/subsets/random-30.csv")  # now results/ shows the edited code
    assert "Deleted 0 run(s)" in project.forgetting("clean", "--delete")
    assert set(project.runs()) == old

    assert "Adopted 3 runs" in project.forgetting("adopt")
    runs = project.runs()
    project.run(FIGURE)
    assert project.runs() == runs
    mine = project.results / "runs" / "mine.pkl"
    mine.write_text("not the workflow's")
    assert "3 run(s)" in project.forgetting("clean") and old < set(project.runs())
    project.forgetting("clean", "--delete")
    assert len(project.runs()) == 3 and not old & set(project.runs()) and mine.exists()


@pytest.mark.parametrize("change", ["line ends", "no config.json", "settings", "a lock"])
def test_the_runs_behind_the_results_on_show_are_never_deleted(built, change):
    if change == "line ends":
        Path("t.csv").write_bytes(ROWS.replace("\n", "\r\n").encode())
    if change == "no config.json":
        Path("results/config.json").unlink()
    if change == "a lock":
        Path(".snakemake/locks").mkdir()
        Path(".snakemake/locks/0.input.lock").touch()
    config = OWN | ({"seeds": [2]} if change in ("no config.json", "settings") else {})
    with pytest.raises(UserError, match="Nothing was deleted"):
        housekeeping.delete_unused(study_of(**config))
    assert runs() == built


def test_nothing_is_deleted_while_an_experiment_cannot_be_planned(built):
    config = OWN | {"study": {"datasets": ["unmounted.yaml"]}}
    build(config, "tables/examples.csv")
    with pytest.raises(UserError, match=r"unmounted\.yaml"):
        housekeeping.delete_unused(study_of(**config))


def test_earlier_configs_go_with_their_tables_but_not_with_a_users_files(built):
    Path("results/tables/my notes.csv").write_text("mine")
    other = OWN | {"seeds": [2]}
    build(other, "tables/examples.csv", "subsets/random-50.csv")
    build(other | {"data_seed": 1}, "tables/examples.csv")
    assert "1 run(s)" in housekeeping.delete_unused(study_of(**other, data_seed=1))
    assert Path("results/tables/my notes.csv").exists()
    assert not list(Path("results/previous").iterdir())
    assert len(runs()) == 1 and not runs() & built and Path("results/tables/examples.csv").exists()


def test_runs_that_the_config_names_as_recorded_stay(built):
    config = {"runs": [str(path.resolve()) for path in built]}
    build(config, "tables/examples.csv")
    housekeeping.delete_unused(study_of(**config))
    assert runs() == built
