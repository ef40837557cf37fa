import numpy as np

import trialwise as tw
from trialwise.metrics.dependence import Dependence
from trialwise.models.problem import session_starts
from trialwise.validation.plan import StudyFolds, plan_folds

TRIALS_A_DAY = 20


def plan_for(n_days):
    days = np.arange(n_days * TRIALS_A_DAY) // TRIALS_A_DAY
    y = np.arange(len(days)) % 2.0
    return plan_folds(tw.WholeSessions(min(n_days, 5)), y, session_starts(days), Dependence(True))


def test_the_rounds_of_a_study_test_each_row_once_and_never_train_on_it():
    n_days = {"long": 11, "short": 3}
    rounds = StudyFolds({name: {"sessions": plan_for(n)} for name, n in n_days.items()}).rounds()
    assert len(rounds) == 5
    for name, n in n_days.items():
        n_rows = n * TRIALS_A_DAY
        folds = [each[name] for each in rounds]
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n_rows))
        for fold in folds:
            assert not fold.training(n_rows)[fold.test].any()
            assert fold.training(n_rows).sum() == n_rows - len(fold.test)
