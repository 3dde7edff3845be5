"""Shortens sums of products by probability calculus and the graph's independencies.

No rewrite here makes a formula longer, and each removes a sum or a factor, so they end quickly.
"""

from collections.abc import Callable

from symid._kernel import BitGraph, chain_around, joint_of
from symid.identification.interventional.moves import drop_conditions
from symid.identification.interventional.trace import UNTRACED, Trace
from symid.identification.interventional.tree import Sum, Term, Tree, free_in, singletons

_MOST_MARGINALS = 3

Allows = Callable[[Term], bool] | None


def tidy(graph: BitGraph, tree: Tree, trace: Trace) -> Tree:
    """Sum out and cancel at the top level, but keep factors apart, so that more can cancel."""
    return _Product(graph, tree, trace).run(merge=False) if isinstance(tree, Sum) else tree


def shorten(graph: BitGraph, tree: Tree, trace: Trace, allows: Allows = None) -> Tree:
    """Sum out, cancel and merge factors by the chain rule, at every depth.

    With `allows`, each new term is one that it accepts.
    """
    return _Product(graph, tree, trace, allows).run(merge=True) if isinstance(tree, Sum) else tree


def join_marginals(graph: BitGraph, tree: Tree, trace: Trace) -> Tree:
    """Write each long product of summed marginals as their joint, at every depth.

    It mentions the same variables, and needs data only in the strata that occur.
    """
    if not isinstance(tree, Sum) or _most_marginals(tree) <= _MOST_MARGINALS:
        return tree
    product = _Product(graph, tree, trace)
    for parts in (product.factors, product.divisors):
        for index, part in enumerate(parts):
            if isinstance(part, Sum):
                parts[index] = join_marginals(graph, part, product.trace_of(parts, index))
    marginals = [
        part
        for part in product.factors
        if isinstance(part, Term) and not part.given and not part.outcomes & ~tree.over
    ]
    if len(marginals) > _MOST_MARGINALS:
        product.join(product.factors, marginals)
    return Sum(tree.over, product.factors, product.divisors)


def _most_marginals(tree: Sum) -> int:
    """A quick bound on the number of summed marginals in any one product."""
    most = min(len(tree.factors), tree.over.bit_count())
    for part in tree.factors + tree.divisors:
        if isinstance(part, Sum):
            most = max(most, _most_marginals(part))
    return most


class _Product:
    """A sum while it is being rewritten. Each rewrite returns whether it changed anything."""

    def __init__(self, graph: BitGraph, tree: Sum, trace: Trace, allows: Allows = None) -> None:
        self.graph, self.trace, self.over, self.allows = graph, trace, tree.over, allows
        self.factors, self.divisors = list(tree.factors), list(tree.divisors)

    def run(self, merge: bool) -> Tree:
        self.cancel()
        self.absorb_sums()
        if merge:
            self.shorten_parts()
        while (
            self.sum_out()
            or self.push_inward(merge)
            or (self.divisors and self.divide())
            or (merge and self.merge(self.factors))
            or (merge and self.divisors and self.merge(self.divisors))
        ):
            self.cancel()
        return self.separate()

    def record(self, rule: str) -> None:
        if self.trace.recording:
            self.trace.record(rule, Sum(self.over, self.factors, self.divisors))

    def trace_of(self, parts: list[Tree], index: int) -> Trace:
        offset = 0 if parts is self.factors else len(self.factors)
        return self.trace.at(self.over, self.factors, self.divisors, offset + index)

    def recondition(self, parts: list[Tree], term: Term, given: int) -> Term:
        index = parts.index(term)
        changed = Term(term.outcomes, given, term.do)
        self.trace_of(parts, index).convert(term, changed)
        parts[index] = changed
        return changed

    def ignores(self, term: Term, others: int) -> bool:
        """Whether rule 1 lets the term be conditioned on the others as well."""
        extra = others & ~term.given
        return not extra or self.graph.separated(
            term.outcomes, extra, term.given | term.do, None, term.do
        )

    def refuses(self, term: Term) -> bool:
        return self.allows is not None and bool(term.outcomes) and not self.allows(term)

    def drop_conditions(self, index: int, term: Term) -> None:
        if self.allows is None or self.allows(drop_conditions(self.graph, term, UNTRACED)):
            trace = self.trace_of(self.factors, index)
            self.factors[index] = drop_conditions(self.graph, term, trace)

    # Algebra

    def cancel(self) -> None:
        """Open inner products and cancel equal parts. sympy does the same, so it is no step."""
        factors: list[Tree] = []
        divisors: list[Tree] = []
        _open_products(self.factors, factors, divisors)
        if self.divisors:
            _open_products(self.divisors, divisors, factors)
        self.factors, self.divisors = factors, []
        for divisor in divisors:
            if divisor in factors:
                factors.remove(divisor)
            else:
                self.divisors.append(divisor)

    def absorb_sums(self) -> None:
        """Join inner sums to this one, unless they may yet cancel against a divisor."""
        if self.divisors and _has_sum(self.divisors):
            return
        taken = self.over | free_in(self.factors) | free_in(self.divisors)
        for part in self.factors[:]:
            if isinstance(part, Sum) and not part.over & taken and not _has_sum(part.divisors):
                self.factors.remove(part)
                self.factors += part.factors
                self.divisors += part.divisors
                self.over |= part.over
                taken |= part.over
                self.record("algebra")

    def shorten_parts(self) -> None:
        for parts in (self.factors, self.divisors):
            for index, part in enumerate(parts):
                if isinstance(part, Sum):
                    inner = _Product(self.graph, part, self.trace_of(parts, index), self.allows)
                    parts[index] = inner.run(merge=True)
        self.cancel()

    def push_inward(self, merge: bool) -> bool:
        """Hand an inner sum the variables that it alone mentions."""
        for index, part in enumerate(self.factors):
            if isinstance(part, Sum) and part.free & self.over:
                others = self.factors[:index] + self.factors[index + 1 :] + self.divisors
                if own := part.free & self.over & ~free_in(others):
                    self.over ^= own
                    self.factors[index] = inner = Sum(part.over | own, part.factors, part.divisors)
                    self.record("algebra")
                    trace = self.trace_of(self.factors, index)
                    self.factors[index] = _Product(self.graph, inner, trace, self.allows).run(merge)
                    return True
        return False

    def separate(self) -> Tree:
        """Split into the factors that no sum touches and sums that share no variable."""
        groups: list[int] = []
        factors: list[Tree] = []
        divisors: list[Tree] = []
        for parts, untouched in ((self.factors, factors), (self.divisors, divisors)):
            for part in parts:
                if not (linked := part.free & self.over):
                    untouched.append(part)
                    continue
                for group in groups[:]:
                    if group & linked:
                        groups.remove(group)
                        linked |= group
                groups.append(linked)
        for group in groups:
            above = [part for part in self.factors if part.free & group]
            factors.append(Sum(group, above, [p for p in self.divisors if p.free & group]))
        result = factors[0] if len(factors) == 1 and not divisors else Sum(0, factors, divisors)
        self.trace.record("algebra", result)
        return result

    # Probability

    def sum_out(self) -> bool:
        """Remove each summed variable whose factors the chain rule can make into one."""
        if not (before := self.over):
            return False
        opaque = free_in(self.divisors)
        for part in self.factors:
            opaque |= part.do if isinstance(part, Term) else part.free
        for node in reversed(list(singletons(self.over & ~opaque))):
            chain = chain_around(self.factors, node)
            if chain and (joint := self.join(self.factors, chain)):
                index = self.factors.index(joint)
                self.over ^= node
                rest = Term(joint.outcomes ^ node, joint.given, joint.do)
                self.factors[index : index + 1] = [rest] if rest.outcomes else []
                self.record("sum out")
                if rest.outcomes:
                    self.drop_conditions(index, rest)
        return self.over != before

    def join(self, parts: list[Tree], chain: list[Term]) -> Term | None:
        """Replace the terms by their joint, if the chain rule and rule 1 allow it."""
        if len(chain) == 1:
            return chain[0]
        if (joint := joint_of(self.graph, chain)) is None or self.refuses(joint):
            return None
        if self.trace.recording:
            earlier, chain = joint.given, chain[:]
            for index, term in enumerate(chain):
                chain[index] = self.recondition(parts, term, earlier)
                earlier |= term.outcomes
        for term in chain[1:]:
            parts.remove(term)
        parts[parts.index(chain[0])] = joint
        self.record("chain rule")
        return joint

    def merge(self, parts: list[Tree]) -> bool:
        """Join pairs of terms that share a variable, which saves its second mention."""
        if (count := len(parts)) < 2:
            return False
        pending = [part for part in parts if isinstance(part, Term)]
        while pending:
            term = pending.pop()
            for other in reversed(pending):
                if (term.outcomes | term.given) & (other.outcomes | other.given):
                    pair = [term, other] if other.given & term.outcomes else [other, term]
                    if joint := self.join(parts, pair):
                        pending.remove(other)
                        pending.append(joint)
                        break
        return len(parts) < count

    def divide(self) -> bool:
        """P(a, b | c) / P(b | c) is P(a | b, c)."""
        for divisor in self.divisors:
            if not isinstance(divisor, Term):
                continue
            for term in self.factors:
                if isinstance(term, Term) and self.divides(divisor, term):
                    wider = self.recondition(self.divisors, divisor, divisor.given | term.given)
                    self.divisors.remove(self.recondition(self.divisors, wider, term.given))
                    index = self.factors.index(term)
                    rest = Term(
                        term.outcomes & ~divisor.outcomes, term.given | divisor.outcomes, term.do
                    )
                    self.factors[index : index + 1] = [rest] if rest.outcomes else []
                    self.record("conditioning")
                    if rest.outcomes:
                        self.drop_conditions(index, rest)
                    return True
        return False

    def divides(self, divisor: Term, term: Term) -> bool:
        return (
            divisor.do == term.do
            and not divisor.outcomes & ~term.outcomes
            and not self.refuses(
                Term(term.outcomes ^ divisor.outcomes, term.given | divisor.outcomes, term.do)
            )
            and self.ignores(divisor, term.given)
            and self.ignores(Term(divisor.outcomes, term.given, term.do), divisor.given)
        )


def _has_sum(parts: list[Tree] | tuple[Tree, ...]) -> bool:
    return any(not isinstance(part, Term) for part in parts)


def _open_products(
    parts: list[Tree] | tuple[Tree, ...], above: list[Tree], below: list[Tree]
) -> None:
    for part in parts:
        if isinstance(part, Sum) and not part.over:
            _open_products(part.factors, above, below)
            _open_products(part.divisors, below, above)
        else:
            above.append(part)
