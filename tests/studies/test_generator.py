import numpy as np
import pytest

from tests.studies.discrete import DiscreteStudy
from tests.studies.generator import DESIGNS, FAMILIES, NO_OVERLAP, Study


@pytest.mark.parametrize("family", FAMILIES)
def test_the_true_effect_is_that_of_an_experiment(family):
    study = Study(family, DESIGNS[FAMILIES.index(family) % 3], 0)
    treated, controls = (study.observe(study.people(40_000, x), x).Y for x in (1, 0))
    error = np.hypot(treated.sem(), controls.sem())
    assert treated.mean() - controls.mean() == pytest.approx(study.effect, abs=4 * error)
    assert study.frame().equals(Study(family, study.design, 0).frame())


@pytest.mark.parametrize("family", ["coded categories", "interactions", "steps", "waves"])
def test_the_crude_difference_is_confounded(family):
    study = Study(family, "adjustment", 1)
    crude = study.frame(20_000).groupby("X").Y.mean().diff()[1]
    assert abs(crude - study.effect) > 0.3


def test_only_one_family_lacks_overlap():
    for family in (*FAMILIES, NO_OVERLAP):
        study = Study(family, "adjustment", 2)
        assert (study.propensity(study.people(5000)).min() > 0.025) == (family != NO_OVERLAP)


@pytest.mark.parametrize("design", ["two waves", "two mediators"])
def test_a_discrete_truth_is_its_formula_on_many_rows(design):
    study = DiscreteStudy("plain", design, 0)
    frame, middle = study.frame(100_000), "L" if design == "two waves" else "A"

    def mean(x, b):
        rows = frame.query("X == @x")
        shares = rows.groupby("C")[middle].value_counts(normalize=True)
        means = rows.groupby(["C", middle, "B"]).Y.mean()
        if design == "two waves":
            means = means.xs(b, level="B")
        else:
            means = means * frame.query("X == @b").groupby(["C", "A"]).B.value_counts(
                normalize=True
            )
        return (means * shares * frame.C.value_counts(normalize=True)).sum()

    found = mean(1, 1) if design == "two waves" else mean(0, 1)
    assert found - mean(0, 0) == pytest.approx(study.effect, abs=0.02)
