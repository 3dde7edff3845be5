import numpy as np
import pandas as pd
import pytest

from symid import DataError, Graph
from symid.models.linear import LinearSCM

MODEL = LinearSCM(Graph("C -> {X Y}; X -> Y"))
INSTRUMENTED = LinearSCM(Graph("Z -> X -> Y; X <-> Y"))


def schools(seed, count, treated=None):
    """C, Z and the treatment belong to whole schools. The effect is 1."""
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(count), rng.integers(5, 40, count))
    c, z, shared = rng.normal(size=(3, count))[:, school]
    x = (school < treated) * 1.0 if treated else z + shared * (treated == 0)
    y = x + c + shared + rng.normal(size=len(school))
    columns = {"C": np.round(100 * c), "Z": z, "X": x, "Y": y, "school": school}
    return pd.DataFrame(columns).assign(pw=rng.uniform(1, 5, len(school)))


def slope(frame):
    inputs = np.column_stack([frame.X, frame.C, np.ones(len(frame))])
    root = np.sqrt(frame.pw.to_numpy())
    return np.linalg.lstsq(inputs * root[:, None], frame.Y * root)[0][0]


@pytest.mark.parametrize("clusters", ["school", None])
def test_errors_are_the_changes_from_leaving_out_each_cluster(clusters):
    frame = schools(0, 8)
    frame["C"] += np.random.default_rng(0).normal(size=len(frame))
    found = MODEL.fit(frame, survey_weights="pw", clusters=clusters).coefficient("X", "Y")
    units = frame.school if clusters else frame.index
    changes = [slope(frame[units != unit]) - slope(frame) for unit in set(units)]
    assert found.value == pytest.approx(slope(frame))
    assert found.standard_error == pytest.approx(np.linalg.norm(changes))
    scaled = MODEL.fit(frame.assign(pw=frame.pw * 1e4), survey_weights="pw", clusters=clusters)
    assert scaled.coefficient("X", "Y").interval == pytest.approx(found.interval)


@pytest.mark.parametrize(
    ("model", "count", "treated"), [(MODEL, 8, None), (MODEL, 30, 3), (INSTRUMENTED, 12, 0)]
)
def test_few_clusters_get_honest_intervals(model, count, treated):
    def covers(seed, **options):
        low, high = (
            model.fit(schools(seed, count, treated), **options).coefficient("X", "Y").interval
        )
        return low <= 1 <= high

    assert sum(covers(seed, clusters="school") for seed in range(50)) >= 46


def test_the_clusters_may_be_a_control_too():
    frame = schools(1, 12)
    frame["X"] += (noise := np.random.default_rng(0).normal(size=len(frame)))
    frame["Y"] += noise
    fitted = LinearSCM(Graph("school -> {X Y}; X -> Y")).fit(frame, clusters="school")
    found = fitted.coefficient("X", "Y")
    assert abs(found.value - 1) < 3 * found.standard_error < 0.4
    assert "in 12 clusters" in str(fitted)


def test_refusals():
    with pytest.raises(DataError, match="rests on one cluster"):
        MODEL.fit(schools(0, 30, 1), clusters="school")
    with pytest.raises(DataError, match="at least 4 clusters"):
        MODEL.fit(schools(0, 3), clusters="school")
    with pytest.raises(DataError, match="the cluster 'school' is missing"):
        MODEL.fit(schools(0, 9).replace({"school": {2: None}}), clusters="school")


def test_counts_and_survey_weights_are_not_mistaken_for_each_other():
    frame = schools(0, 9)
    with pytest.raises(DataError, match="pass survey_weights"):
        MODEL.fit(frame, weights="pw")
    whole = frame.assign(v=(frame.pw * 300).round()).drop(columns="pw")
    with pytest.raises(DataError, match="looks like survey weights; pass survey_weights='v'"):
        MODEL.fit(whole, weights="v")
    assert MODEL.fit(whole, survey_weights="v").rows == len(frame)
    assert MODEL.fit(whole.rename(columns={"v": "count"}), weights="count").rows == whole.v.sum()
    table = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "v": [30, 10, 12, 25]})
    with pytest.raises(DataError, match="looks like counts; pass weights='v'"):
        MODEL.fit(table, survey_weights="v")
    with pytest.raises(DataError, match="both counts and survey weights"):
        MODEL.fit(whole, survey_weights="v", weights="school")
