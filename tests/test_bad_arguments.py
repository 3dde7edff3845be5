"""Each argument of each public function, given something absurd, answers or raises SymidError."""

import inspect
from collections.abc import Iterator
from itertools import islice

import pytest

import symid
from symid import DiscreteSCM, FunctionalSCM, Graph, LinearSCM, SymidError, io, testing
from symid.testing import oracles

NAN = float("nan")
BAD = [None, 2, -1, 10**10, 10**400, NAN, "", "junk", b"X", object(), True]
BAD += [[], [5], [["X"]], {"X": NAN}, {"X": []}, {"X": 10**400}, {5: 5}]

GRAPH = Graph("I -> X -> M -> Y; X <- Z -> Y; X [exposure]; Y [outcome]")
PARTIAL = GRAPH.cpdag()
SMALL = Graph("X -> Y")
MODEL = FunctionalSCM.random(SMALL)
LINEAR = LinearSCM.random(SMALL)
PATHS = symid.select_paths(SMALL, "X", "Y")

# A good value for each parameter, by its name. Others keep their defaults.
GOOD = {
    **dict.fromkeys(["x", "treatment", "treatments", "u", "cause", "regressors", "start"], "X"),
    **dict.fromkeys(["y", "outcome", "outcomes", "v", "effect", "node", "variable", "ends"], "Y"),
    **dict.fromkeys(["covariates", "first", "second"], "Z"),
    **{name: {"X": 1} for name in ["values", "event", "observation"]},
    **dict.fromkeys(["function", "conjecture"], lambda *_, **__: True),
    **dict.fromkeys(["query", "formula", "expr"], "P(Y | X)"),
    **dict.fromkeys(["graph", "obj"], GRAPH),
    "nodes": ["X"],
    "given": [],
    "mediators": "M",
    "instrument": "I",
    "text": "X -> Y",
    "n": 2,
    "model": MODEL,
    "chosen": [("X", "M", "Y")],
    "matrix": [[0, 1], [0, 0]],
    "coupling": "monotone",
    "variables": "Y",
}
OWN = {
    symid.Graph: {"directed": [("X", "Y")]},
    symid.PartialGraph: {"kind": "pdag", "edges": [("X", "--", "Y")]},
    symid.markov_equivalent: {"first": SMALL, "second": PARTIAL},
    symid.to_adjacency: {"coding": "causal-learn"},
    PARTIAL.orient: {"edges": [("I", "X")]},
    PARTIAL.d_separated_many: {"x": [0], "y": [1], "given": [[2]]},
    symid.Path: {"nodes": ("X", "Y"), "arrows": ("->",)},
    symid.read: {"path": "g.dot"},
    symid.load: {"path": "g.json"},
    symid.write: {"path": "out.dot"},
    symid.from_json: {"text": symid.to_json(GRAPH)},
    symid.robustness_value: {"t": 2, "degrees_of_freedom": 10},
    symid.DiscreteSCM: {"graph": SMALL, "tables": MODEL.tables},
    symid.FunctionalSCM: {
        "graph": SMALL,
        "equations": {"Y": lambda parents, noise: 0},
        "noise": {"X": [0.5, 0.5]},
    },
    symid.Potential.along: {"paths": PATHS},
    symid.adjustment.is_overadjustment_set: {"nodes": "I", "given": "Z"},
    symid.adjustment.precision_set: {"covariates": "Z"},
    symid.adjustment.is_precision_set: {"nodes": "I", "given": "Z"},
    Graph.from_networkx: {"graph": GRAPH.to_networkx()},
    GRAPH.d_separated_many: {"x": [0], "y": [1], "given": [[2]]},
    GRAPH.swig: {"do": "X"},
    GRAPH.twin: {"do": "X"},
    GRAPH.surgery_masks: {"cut_incoming": (), "cut_outgoing": (), "within": None},
    MODEL.abduct: {"given": {"X": 1}},
    LINEAR.counterfactual: {"do": {"X": 0}},
    LINEAR.intervene: {"do": {"X": 0}},
    LINEAR.latex: {"expr": LINEAR.total_effect("X", "Y")},
    LINEAR.omitted_variable_bias: {"omitted": []},
    LINEAR.path_effect: {"paths": "X -> Y"},
    LINEAR.probability: {"above": 0},
    LINEAR.subs: {"values": {}},
    testing.examples: {"strategy": testing.dags()},
    testing.find_counterexample: {"roles": {}, "max_nodes": 2, "conjecture": lambda graph: False},
    testing.assert_agrees_with_d_separation: {
        "function": Graph.d_separated,
        "exhaustive": 2,
        "examples": 1,
    },
    testing.assert_formulas_agree: {"first": "P(X)", "second": "P(X)", "models": 1},
    testing.assert_identifies: {"graph": SMALL, "query": "P(Y | do(X))", "models": 1},
    oracles.ancestors: {"directed": SMALL.directed},
    oracles.closure: {"pairs": SMALL.directed},
    oracles.is_open: {"nodes": ["X", "Y"], "arrows": ["->"], "directed": SMALL.directed},
    oracles.paths: {"directed": SMALL.directed, "bidirected": []},
    oracles.mean: {"function": lambda world: 1},
    oracles.path_distribution: {"paths": [("X", "Y")]},
    oracles.counterfactual_probability: {"outcomes": {"Y": 1}},
    oracles.counterfactual_distribution: {"variables": symid.Potential("Y")},
}
PICTURE, REPORT = symid.draw(SMALL), symid.report(SMALL)
OWN |= {PICTURE.save: {"path": "out.tex"}, REPORT.save: {"path": "out.tex"}}

_AREAS = ("symid.graph", "symid.criteria", "symid.io", "symid.models", "symid.testing")
_AREAS += ("symid.independence",)
# These are made by symid and only hold what they are given, or have tests of their own.
_LEFT_OUT = {"PathSelection", "Independence", "Counterexample", "CausalQuery", "PathQuery"}
_LEFT_OUT |= {
    "IndependenceResult",
    "WorldGraph",
    "SeparationQuery",
    "CounterfactualQuery",
    "Comparison",
    "ClosedForm",
    "Sensitivity",
    "Covariance",
    "Report",
    "evaluate",
    "fit",
    "named",
}


def public():
    modules = [symid, io, symid.adjustment, symid.front_door, testing, oracles]
    found = {}
    for owner in [*modules, GRAPH, PICTURE, REPORT, MODEL, LINEAR, DiscreteSCM, symid.Potential]:
        for name in getattr(owner, "__all__", None) or dir(owner):
            if name.startswith("_") or name in _LEFT_OUT or name == "replace":
                continue
            member = getattr(owner, name)
            unbound = inspect.isclass(owner) and not inspect.ismethod(member)
            ours = (getattr(member, "__module__", None) or "").startswith(_AREAS)
            if callable(member) and not unbound and (ours or member == GRAPH.d_separated):
                found.setdefault(member, member.__qualname__)
    for name in ("orient", "possible_ancestors", "possible_descendants", "d_separated_many"):
        found[getattr(PARTIAL, name)] = f"PartialGraph.{name}"
    return found


def good_arguments(function):
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    required = [p.name for p in parameters if p.name in names and p.default is p.empty]
    return names, {name: GOOD.get(name) for name in required} | OWN.get(function, {})


def use(function, arguments):
    result = function(**arguments)
    if isinstance(result, Iterator):
        result = list(islice(result, 2))
    return repr(result)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    symid.write(GRAPH, "g.dot")
    symid.write(GRAPH, "g.json")


@pytest.mark.parametrize("function", public(), ids=public().get)
def test_no_raw_exception(function, files):
    names, good = good_arguments(function)
    use(function, good)
    for name in names:
        for value in BAD:
            try:
                use(function, good | {name: value})
            except SymidError:
                continue
            except AssertionError:
                assert function.__name__.startswith("assert_")
            except Exception as error:
                pytest.fail(f"{name}={value!r:.40} raised {error!r}")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Graph(nodes="X", positions=5), "positions must be a mapping"),
        (lambda: Graph(nodes="X", node_attributes={"X": 5}), "attributes of 'X' must be a mapping"),
        (lambda: LINEAR.path_table("X", "Y", limit=None), "limit must be a whole number"),
        (lambda: LINEAR.path_table("X", "Y", limit=NAN), "limit must be a whole number"),
        (lambda: LINEAR.sample(10**10), "250,000,000 rows of this model"),
        (lambda: MODEL.sample(10**10), "250,000,000 rows of this model"),
        (lambda: MODEL.path_effect("X", "Y", active=[]), "cannot be a state of 'X'"),
        (lambda: symid.select_paths(GRAPH, "X", "Y", indirect="M"), "must be True or False"),
        (lambda: PICTURE.tikz(NAN), "max_width must be a finite number"),
    ],
)
def test_the_error_names_the_cause(call, words):
    with pytest.raises(SymidError, match=words):
        call()
