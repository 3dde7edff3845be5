"""Causal fairness: measure it in data, and remove it from predictors and policies."""

from symid.lazy import lazy_exports

_EXPORTS: dict[str, list[str]] = {
    "dependence": ["RemainingDependence"],
    "prediction": ["PathSpecificFairClassifier", "PathSpecificFairRegressor"],
    "audit_individual": ["Individual"],
    "audit_model": ["audit_predictions", "prediction_graph", "prediction_paths"],
    "audit_result": ["Audit"],
    "auditing": ["audit"],
    "introduced": [
        "IntroductionVerdict",
        "can_introduce_unfairness",
        "explain_introduced_unfairness",
        "requisite_features",
    ],
    "introduced_data": ["estimate_introduced_path_effect", "estimate_introduced_variation"],
    "introduced_model": ["introduced_path_effect", "introduced_variation"],
    "introduced_result": ["IntroducedGap"],
    "policy": ["FairPolicy"],
    "policy_frontier": ["PolicyFrontier"],
    "policy_report": ["ConstraintNotMet", "PolicyReport"],
    "transport": ["FairScoreTransformer"],
    "transport_estimators": ["FairScoreClassifier", "FairScoreRegressor"],
}

__all__ = sorted(name for names in _EXPORTS.values() for name in names)
__getattr__ = lazy_exports(globals(), _EXPORTS)
