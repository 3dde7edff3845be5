"""From formula to estimate: influence functions, estimators, and the choice among formulas."""

from symid.lazy import lazy_exports

__getattr__ = lazy_exports(
    globals(),
    {
        "bandit.arms": ["Arm", "find_arms"],
        "bandit.confidence": ["AsymptoticSequence", "FiniteSampleSequence"],
        "bandit.rounds": ["FormulaBandit", "Request", "select_formula"],
        "bandit.selection": ["ArmEstimate", "Selection"],
        "bandit.variance": ["split_sample_variance"],
        "discrete": ["fold_scores"],
        "effects": ["estimate"],
        "influence": ["InfluenceFunction", "influence_function", "rank_formulas"],
        "result": ["EffectEstimate", "Overlap", "OverlapWarning"],
    },
)
