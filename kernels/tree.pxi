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
