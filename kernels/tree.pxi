# The nodes of a formula on masks, of which a search makes many. symid/_kernel.pyi documents them.

@cython.final
@cython.no_gc
@cython.auto_pickle(False)
@cython.freelist(32)
cdef class Term:
    cdef readonly object outcomes, given, do, free

    def __cinit__(self, outcomes, given=0, do=0):
        self.outcomes, self.given, self.do, self.free = outcomes, given, do, outcomes | given | do

    @property
    def length(self):
        return self.outcomes.bit_count() + self.given.bit_count() + self.do.bit_count()

    def __iter__(self):
        return iter((self.outcomes, self.given, self.do))

    def __eq__(self, other):
        if not isinstance(other, Term):
            return False
        cdef Term term = other
        return self.outcomes == term.outcomes and self.given == term.given and self.do == term.do

    def __hash__(self):
        return hash((self.outcomes, self.given, self.do))

    def __reduce__(self):
        return Term, tuple(self)

    def __repr__(self):
        return f"Term{tuple(self)}"


@cython.final
@cython.auto_pickle(False)
@cython.trashcan(True)
cdef class Sum:
    cdef readonly object over, free
    cdef readonly tuple factors, divisors
    cdef object _length

    def __cinit__(self, over, factors, divisors=()):
        self.over, self.factors, self.divisors = over, tuple(factors), tuple(divisors)
        self.free = free_in(self.factors + self.divisors) & ~over

    @property
    def length(self):
        if self._length is None:
            length = self.over.bit_count()
            for part in self.factors + self.divisors:
                length += part.length
            self._length = length
        return self._length

    def __eq__(self, other):
        if not isinstance(other, Sum):
            return False
        cdef Sum total = other
        return (
            self.over == total.over
            and self.free == total.free
            and same_parts(self.factors, total.factors)
            and same_parts(self.divisors, total.divisors)
        )

    def __hash__(self):
        return hash((self.over, self.free))

    def __reduce__(self):
        return Sum, (self.over, self.factors, self.divisors)


cdef bint same_parts(tuple left, tuple right) except -1:
    return left == right or (len(left) == len(right) and Counter(left) == Counter(right))


cpdef free_in(parts):
    cdef object free = 0
    for part in parts:
        free |= (<Term>part).free if isinstance(part, Term) else part.free
    return free


def singletons(mask):
    while mask:
        node = mask & -mask
        yield node
        mask ^= node


def chain_around(list parts not None, node):
    cdef Term term
    cdef list chain = [], terms = [part for part in parts if isinstance(part, Term)]
    cdef list group = [term for term in terms if (term.outcomes | term.given) & node]
    if len(group) == 1:
        return group if group[0].outcomes & node else None
    downstream, upstream, reach = node, free_in(group), None
    while reach != (downstream, upstream):
        reach = downstream, upstream
        for term in terms:
            if (term.outcomes | term.given) & downstream:
                downstream |= term.outcomes
            if term.outcomes & upstream:
                upstream |= term.given
    pending = [term for term in terms if term.outcomes & downstream & upstream]
    if not outcomes_in(pending) & node:
        return None
    while pending:
        later = outcomes_in(pending)
        ready = [term for term in pending if not term.given & later]
        if not ready:
            return None
        chain += ready
        pending = [term for term in pending if term.given & later]
    return chain


cdef object outcomes_in(list terms):
    cdef Term term
    cdef object outcomes = 0
    for term in terms:
        outcomes |= term.outcomes
    return outcomes


def joint_of(graph, list chain not None):
    cdef Term term
    cdef object outcomes = 0, given = 0
    do = chain[0].do
    for part in chain:
        term = <Term?>part
        given |= term.given & ~outcomes
        if term.do != do or term.outcomes & (outcomes | given):
            return None
        outcomes |= term.outcomes
    earlier = given
    for term in chain:
        extra = earlier & ~term.given
        if extra and not graph.separated(term.outcomes, extra, term.given | do, None, do):
            return None
        earlier |= term.outcomes
    return Term(outcomes, given, do)
