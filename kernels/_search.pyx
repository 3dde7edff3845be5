# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""A search over the rules for the shortest formula, by Dijkstra's method on terms.

A slot is a node at one value, or at any. A term is three masks of slots, and its key has two bits
for each slot. Each term keeps the length of its best formula, and the terms that it came from.
"""

from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc

cdef enum:
    SLOTS = 32
    LONGEST = 4096
    MOST_AT_ONCE = 1 << 27

ctypedef uint32_t mask_t
ctypedef mask_t table_t[4][256]

cdef struct queue_t:
    uint32_t *places
    size_t used
    size_t size

cdef struct pattern_t:
    mask_t outcomes
    mask_t given
    mask_t done
    mask_t may_be_outcome
    mask_t may_be_given
    mask_t gaps
    int length

cdef struct origin_t:
    # Places in the table, plus one, so that 0 is none.
    uint32_t first
    uint32_t second

MOST_SLOTS = SLOTS


cdef inline mask_t lowest(mask_t mask) noexcept nogil:
    return mask & (~mask + 1)


cdef inline int count(mask_t mask) noexcept nogil:
    cdef int found = 0
    while mask:
        mask &= mask - 1
        found += 1
    return found


cdef inline mask_t image(table_t table, mask_t mask) noexcept nogil:
    cdef mask_t found = table[0][mask & 255] | table[1][mask >> 8 & 255]
    if mask >> 16:
        found |= table[2][mask >> 16 & 255] | table[3][mask >> 24]
    return found


cdef void fill(table_t table, rows) except *:
    """Make a table that gives the union of the rows of a mask, a byte at a time."""
    cdef int slot, low, bit
    cdef mask_t row
    for slot, row in enumerate(rows):
        bit = 1 << slot % 8
        for low in range(bit):
            table[slot // 8][bit | low] = table[slot // 8][low] | row


cdef class Search:
    cdef table_t parents, children, siblings, others, indicators
    cdef mask_t everything, general
    cdef int slots, level, longest, capacity_bits
    cdef bint wide, is_seeded
    cdef uint64_t target
    cdef uint64_t *keys
    cdef uint16_t *lengths
    cdef origin_t *origins
    cdef queue_t queues[LONGEST]
    cdef pattern_t *patterns
    cdef int pattern_count
    cdef size_t cursor, waiting
    cdef int64_t room
    cdef readonly int64_t steps, terms
    cdef readonly bint is_full

    def __cinit__(
        self, rows, mask_t general, patterns, target, int capacity_bits, int64_t room,
        bint wide, int longest
    ):
        if not 0 < len(rows) <= SLOTS or not 0 < capacity_bits <= 31:
            raise ValueError("a search has 1 to 32 slots, and fewer than 2 ** 32 terms")
        self.slots, self.general, self.wide = len(rows), general, wide
        self.everything = (<uint64_t>1 << self.slots) - 1
        if any(mask & ~self.everything for masks in (*rows, target) for mask in masks) or any(
            mask & ~self.everything for pattern in patterns for mask in pattern[:6]
        ):
            raise ValueError("a mask has a slot that the search lacks")
        parents, children, siblings, others, indicators = zip(*rows)
        fill(self.parents, parents)
        fill(self.children, children)
        fill(self.siblings, siblings)
        fill(self.others, others)
        fill(self.indicators, indicators)
        self.target = self.key(target[0], target[1], target[2])
        self.level, self.longest = 1, min(longest, LONGEST - 1)
        self.capacity_bits = min(capacity_bits, 2 * self.slots)
        cdef size_t capacity = <size_t>1 << self.capacity_bits
        cdef bint is_hashed = self.capacity_bits < 2 * self.slots
        self.room = room - capacity * (sizeof(uint16_t) + sizeof(origin_t) + 8 * is_hashed)
        self.lengths = <uint16_t *>calloc(capacity, sizeof(uint16_t))
        self.origins = <origin_t *>calloc(capacity, sizeof(origin_t))
        self.keys = <uint64_t *>calloc(capacity, sizeof(uint64_t)) if is_hashed else NULL
        self.patterns = <pattern_t *>calloc(len(patterns) + 1, sizeof(pattern_t))
        if not (self.lengths and self.origins and self.patterns) or is_hashed and not self.keys:
            raise MemoryError
        for y, w, x, may_y, may_w, gaps, length in patterns:
            self.patterns[self.pattern_count] = pattern_t(y, w, x, may_y, may_w, gaps, length)
            self.pattern_count += 1

    def __dealloc__(self):
        cdef int level
        for level in range(LONGEST):
            free(self.queues[level].places)
        free(self.keys)
        free(self.lengths)
        free(self.origins)
        free(self.patterns)

    def run(self, int64_t steps):
        cdef bint is_done
        with nogil:
            is_done = self.advance(self.steps + steps)
        return is_done

    def origin(self, term):
        cdef uint64_t key = self.key(term[0], term[1], term[2])
        if (term[0] | term[1] | term[2]) & ~self.everything or not self.lengths[self.place(key)]:
            return None
        cdef origin_t own = self.origins[self.place(key)]
        return [self.term_at(place - 1) for place in (own.first, own.second) if place]

    # The table

    cdef inline uint64_t key(self, mask_t y, mask_t w, mask_t x) noexcept nogil:
        return (y | x) | <uint64_t>(w | x) << self.slots

    cdef inline uint32_t place(self, uint64_t key) noexcept nogil:
        """Where the term is, or would be put. With room for every term, that is its key."""
        if self.keys == NULL:
            return <uint32_t>key
        cdef uint32_t place = key * 0x9E3779B97F4A7C15ULL >> 64 - self.capacity_bits
        while self.keys[place] and self.keys[place] != key:
            place = place + 1 & (1U << self.capacity_bits) - 1
        return place

    cdef inline (mask_t, mask_t, mask_t) term_at(self, uint32_t place) noexcept nogil:
        cdef uint64_t key = self.keys[place] if self.keys else place
        cdef mask_t low = key & self.everything, high = key >> self.slots
        return low & ~high, high & ~low, low & high

    cdef inline void offer(
        self, uint64_t key, int length, uint32_t first, uint32_t second
    ) noexcept nogil:
        cdef uint32_t place = self.place(key)
        cdef int known = self.lengths[place]
        self.steps += 1
        if length <= self.longest and (not known or length < known):
            self.keep(key, place, length, origin_t(first, second))

    cdef void keep(self, uint64_t key, uint32_t place, int length, origin_t origin) noexcept nogil:
        cdef queue_t *queue = &self.queues[length]
        cdef size_t more = queue.size // 2 + 64
        cdef void *grown = NULL
        if self.keys and self.terms >= 3 * (<int64_t>1 << self.capacity_bits) // 4:
            self.is_full = True
            return
        if queue.used == queue.size:
            if self.room >= <int64_t>(4 * more):
                grown = realloc(queue.places, 4 * (queue.size + more))
            if grown == NULL:
                self.is_full = True
                return
            queue.places, queue.size = <uint32_t *>grown, queue.size + more
            self.room -= 4 * more
        queue.places[queue.used] = place
        queue.used += 1
        self.waiting += 1
        self.terms += not self.lengths[place]
        self.lengths[place], self.origins[place] = length, origin
        if self.keys:
            self.keys[place] = key
        if key == self.target:
            self.longest = length - 1

    # The order of work

    cdef bint advance(self, int64_t until) noexcept nogil:
        cdef queue_t *queue
        cdef uint32_t place
        cdef bint has_more
        while self.level <= self.longest and not self.is_full:
            if self.steps >= until:
                return False
            queue = &self.queues[self.level]
            if not self.is_seeded:
                has_more, self.is_seeded = self.seed(), True
                if not (has_more or self.waiting):
                    break
            elif self.cursor < queue.used:
                place = queue.places[self.cursor]
                self.cursor += 1
                self.waiting -= 1
                if self.lengths[place] == self.level:
                    self.expand(place)
            else:
                free(queue.places)
                self.room += 4 * queue.size
                queue[0] = queue_t(NULL, 0, 0)
                self.level, self.cursor, self.is_seeded = self.level + 1, 0, False
        return True

    cdef bint seed(self) noexcept nogil:
        """Offer the sources' terms of this length; return whether they have any longer ones."""
        cdef bint has_more = False
        cdef int index, left
        cdef pattern_t *own
        cdef int64_t until = self.steps + MOST_AT_ONCE
        for index in range(self.pattern_count):
            own = &self.patterns[index]
            left = self.level - own.length
            has_more |= left < count(own.may_be_outcome | own.may_be_given)
            if left >= 0:
                self.choose(
                    own, own.outcomes, own.given, own.may_be_outcome | own.may_be_given, left, until
                )
        return has_more

    cdef void choose(
        self, pattern_t *own, mask_t y, mask_t w, mask_t open, int left, int64_t until
    ) noexcept nogil:
        cdef mask_t slot, rest
        cdef int size = count(open) if left else 0
        self.steps += 1
        self.is_full |= self.steps > until
        if not left:
            # A value that can be missing is seen only where its indicator is 1.
            if y and not image(self.indicators, (w | own.done) & own.gaps) & ~w:
                if not image(self.indicators, y & own.gaps) & ~(y | w):
                    self.offer(self.key(y, w, own.done), self.level, 0, 0)
            return
        while size >= left and not self.is_full:
            slot = lowest(open)
            open ^= slot
            size -= 1
            rest = open & ~image(self.others, slot)
            if slot & own.may_be_outcome:
                self.choose(own, y | slot, w, rest, left - 1, until)
            if slot & own.may_be_given:
                self.choose(own, y, w | slot, rest, left - 1, until)

    # The rules

    cdef void expand(self, uint32_t place) noexcept nogil:
        cdef mask_t y, w, x, slot, rest, value, values
        y, w, x = self.term_at(place)
        cdef uint64_t key = self.key(y, w, x)
        self.by_calculus(place + 1, y, w, x)
        rest = y & self.general if y & y - 1 else 0
        while rest:
            slot = lowest(rest)
            rest ^= slot
            self.offer(key ^ slot, self.level + 1, place + 1, 0)
        # What holds at every value holds at one.
        rest = (y | w | x) & self.general if self.general != self.everything else 0
        while rest:
            slot = lowest(rest)
            rest ^= slot
            values = image(self.others, slot)
            while values:
                value = lowest(values)
                values ^= value
                value |= slot
                self.offer(
                    key ^ self.key(value * (y & slot > 0), value * (w & slot > 0),
                                   value * (x & slot > 0)),
                    self.level, place + 1, 0
                )
        self.by_chain_rule(place + 1, y, w, x)

    cdef inline mask_t spread(self, mask_t mask) noexcept nogil:
        return mask | image(self.others, mask)

    cdef void by_calculus(self, uint32_t here, mask_t y, mask_t w, mask_t x) noexcept nogil:
        """One walk from the outcomes settles all three rules for every single node."""
        cdef mask_t seen = self.spread(w), done = self.spread(x), blocked = seen | done
        # The nodes at which an open walk arrives by a tail, and by an arrowhead.
        cdef mask_t up = self.spread(y), down = 0, rising = 0, falling = 0, fresh
        cdef mask_t absent = self.everything & ~(up | blocked), causes = 0
        while True:
            fresh = (up & ~blocked | down & seen) & ~rising
            rising |= fresh
            up |= image(self.parents, fresh)
            down |= image(self.siblings, fresh)
            if not (fresh or (up | down) & ~blocked & ~falling):
                break
            falling = (up | down) & ~blocked
            down |= image(self.children, falling)
        fresh = seen if x & down & ~up else 0
        while fresh:
            causes |= fresh
            fresh = image(self.parents, fresh & ~done) & ~causes
        cdef uint64_t key = self.key(y, w, x), high = <uint64_t>1 << self.slots
        self.toggle(here, key, (absent | w) & ~(up | down), high)
        self.toggle(here, key, (w | x) & ~down, 1)
        self.toggle(here, key, (absent | x & ~(down & causes)) & ~up, high + 1)

    cdef inline void toggle(
        self, uint32_t here, uint64_t key, mask_t slots, uint64_t bits
    ) noexcept nogil:
        while slots:
            self.offer(key ^ lowest(slots) * bits, self.level, here, 0)
            slots &= slots - 1

    cdef void by_chain_rule(self, uint32_t here, mask_t y, mask_t w, mask_t x) noexcept nogil:
        """Any two of P(a, b | w), P(a | b, w) and P(b | w) give the third.

        Unless the search is wide, a is one free slot or some fixed ones. That reaches the same
        terms, since free slots can be summed out and put back singly, but by longer formulas.
        """
        cdef mask_t absent = self.everything & ~self.spread(y | w | x)
        cdef mask_t grouped = self.everything if self.wide else self.everything & ~self.general
        cdef mask_t part, rest = (y | absent) & ~grouped
        while rest:
            self.split(here, lowest(rest), y, w, x)
            rest &= rest - 1
        part = y & grouped
        while part:
            self.split(here, part, y, w, x)
            part = part - 1 & y & grouped
        part = absent & grouped
        while part:
            if not part & image(self.others, part):
                self.split(here, part, y, w, x)
            part = part - 1 & absent & grouped
        part = w if not y & ~grouped or not y & y - 1 else 0
        while part:
            self.pair(here, self.key(y | part, w ^ part, x), self.key(part, w ^ part, x))
            part = part - 1 & w

    cdef inline void split(
        self, uint32_t here, mask_t a, mask_t y, mask_t w, mask_t x
    ) noexcept nogil:
        if a != y:
            self.pair(here, self.key(y ^ a, w, x), self.key(a, w | y & ~a, x))

    cdef inline void pair(self, uint32_t here, uint64_t first, uint64_t second) noexcept nogil:
        cdef uint32_t one = self.place(first), two = self.place(second)
        self.steps += 1
        if 0 < self.lengths[one] <= self.level:
            self.offer(second, self.level + self.lengths[one], here, one + 1)
        elif 0 < self.lengths[two] <= self.level:
            self.offer(first, self.level + self.lengths[two], here, two + 1)
