"""The terms that the data supply: the marginals and conditionals of a source."""

from symid.calculus.core.diagram import Diagram
from symid.calculus.core.syntax import Expression, Pairs, Sources


def is_supplied(diagram: Diagram, sources: Sources, term: Expression) -> bool:
    """Whether a probability follows from one source, or a sum is over observed nodes."""
    if term[0] == "sum":
        return diagram.hidden.isdisjoint(dict(term[1]))
    _, outcomes, conditions, actions = term
    variables = [variable for variable, _ in outcomes + conditions + actions]
    if not all(isinstance(v, str) and v not in diagram.hidden for v in variables):
        return False
    if len(set(variables)) < len(variables):
        # P(X=a | X=b) is 1 or 0, whatever the data.
        return len(outcomes) == len(conditions) == 1 and not actions
    return sources is None or any(_follows(diagram, term[1:], source[1:]) for source in sources)


def _follows(diagram: Diagram, term: tuple[Pairs, ...], source: tuple[Pairs, ...]) -> bool:
    outcomes, conditions, actions = map(dict, term)
    shown, given, done = map(dict, source)
    asked, offered = outcomes | conditions | actions, shown | given | done
    if actions.keys() != done.keys() or not given.keys() <= conditions.keys():
        return False
    # What the source fixes cannot be summed over: not in the term, nor in its denominator.
    fixed = {node: value for node, value in offered.items() if value[0] != "symbol"}
    if conditions.keys() != given.keys() and not fixed.keys() <= {*conditions, *done}:
        return False
    # A source that holds a node and its indicator shows the node only where the indicator is 1.
    for seen in (asked, conditions | actions):
        needed = {diagram.indicators.get(node) for node in seen} & offered.keys()
        if any(seen.get(indicator) != ("number", 1) for indicator in needed):
            return False
    return asked.keys() <= offered.keys() and fixed.items() <= asked.items()
