from random import Random

import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from fairmark.core.comparing.intervals import Block, estimate


@pytest.mark.parametrize(("old", "of_old", "new", "of_new"), [(18, 20, 11, 25), (0, 30, 0, 30), (990, 1000, 50, 50)])
@pytest.mark.parametrize("looks", [1, 10])
def test_two_rates_have_the_interval_of_agresti_and_caffo(old, of_old, new, of_new, looks):
    found = estimate([Block([1] * old + [0] * (of_old - old), [1] * new + [0] * (of_new - new))], looks=looks)
    expected = confint_proportions_2indep(new, of_new, old, of_old, method="agresti-caffo", alpha=0.05 / looks)
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(("paired", "test"), [(True, stats.ttest_rel), (False, stats.ttest_ind)])
def test_many_scores_have_students_interval(paired, test):
    luck = Random(1)
    old = [luck.random() for _ in range(3000)]
    new = [score * luck.random() for score in old]
    found = estimate([Block(old, new, paired)])
    assert (found.low, found.high) == pytest.approx(tuple(test(new, old).confidence_interval()), abs=3e-4)


@pytest.mark.parametrize("tasks", [20, 100])
@pytest.mark.parametrize("rate", [0.005, 0.05, 0.5, 0.98])
def test_the_exact_coverage_holds_when_tasks_only_break(tasks, rate):
    found = (estimate([Block([1] * tasks, [0] * k + [1] * (tasks - k), True)]) for k in range(tasks + 1))
    assert sum(stats.binom.pmf(k, tasks, rate) for k, one in enumerate(found) if one.low <= -rate <= one.high) > 0.93
