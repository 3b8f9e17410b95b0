from kill_workflow import trials


def test_the_tables_survive_kills(tmp_path):
    outcomes = dict(trials(tmp_path, kills=2))
    assert list(outcomes.values()) == [True, True], outcomes
