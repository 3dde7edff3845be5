# Many separation queries at once: each node holds one bit per query, and sweeps over the nodes
# in topological order advance all the walks together. The sweep itself is in sweep.h.

cdef extern from "machine.h" nogil:
    enum: LINE_BYTES

    ctypedef struct Neighbours:
        const int* first_edge
        const int* targets

    ctypedef struct Lanes:
        int size
        Neighbours parents, children, siblings
        unsigned char* given
        unsigned char* targets
        unsigned char* rising
        unsigned char* falling
        unsigned char* met
        unsigned char* moving

    ctypedef void (*Sweep)(const Lanes*) noexcept nogil
    const Sweep SWEEP_AVX512, SWEEP_AVX2, sweep_baseline


cdef Sweep sweep_for(str instruction_set) noexcept:
    """NULL if the processor lacks the instruction set."""
    if instruction_set == "AVX-512":
        return SWEEP_AVX512
    if instruction_set == "AVX2":
        return SWEEP_AVX2
    return sweep_baseline if instruction_set == "baseline" else NULL


INSTRUCTION_SETS = tuple([
    name for name in ("AVX-512", "AVX2", "baseline") if sweep_for(name) != NULL
])


cdef enum:
    LANES = 8 * LINE_BYTES
    # A zigzag of colliders needs a sweep for each turn; single walks finish such queries.
    MAX_SWEEPS = 12
    # A line stops once so few queries are undecided, if they are narrow enough to be copied.
    FEW = LANES // 8
    WIDEST_PUT_OFF = 10


cdef struct Batch:
    # The caller's arrays, with their strides in items.
    const int64_t* x
    const int64_t* y
    const int64_t* given
    Py_ssize_t x_stride, y_stride, row_stride, cell_stride, width
    const int* number
    unsigned char* answers
    Sweep sweep


cdef struct Stragglers:
    # Copies of the few queries that a line left undecided, which wait to fill a line of their own.
    int count
    Py_ssize_t queries[LANES]
    int64_t rows[LANES * (2 + WIDEST_PUT_OFF)]


cdef inline int batch_node(const Edges* graph, const Batch* batch, int64_t position) noexcept nogil:
    """Checked at each use, since another thread may write to the arrays meanwhile."""
    return batch.number[position] if <uint64_t>position < <uint64_t>graph.size else -1


cdef bint answer_one(
    const Edges* graph, const Batch* batch, Py_ssize_t query, Work* work
) noexcept nogil:
    """Return whether the query was well formed."""
    cdef Seeds seeds
    cdef Py_ssize_t cell
    cdef int64_t position
    cdef int node
    cdef int x = batch_node(graph, batch, batch.x[query * batch.x_stride])
    cdef int y = batch_node(graph, batch, batch.y[query * batch.y_stride])
    cdef bint is_sown = is_small(graph)
    if x < 0 or y < 0 or x == y:
        return False
    clear(work, work.given)
    if is_sown:
        clear_seeds(graph, &seeds)
        sow(&seeds, x, X)
        sow(&seeds, y, Y)
    for cell in range(batch.width):
        position = batch.given[query * batch.row_stride + cell * batch.cell_stride]
        if position != -1:
            node = batch_node(graph, batch, position)
            if node < 0 or node == x or node == y:
                return False
            add(work.given, node)
            is_sown = is_sown and sow(&seeds, node, GIVEN)
    if is_sown:
        batch.answers[query] = seeds_separated(graph, &seeds)
    else:
        clear(work, work.x)
        clear(work, work.y)
        add(work.x, x)
        add(work.y, y)
        batch.answers[query] = is_separated(graph, work)
    return True


# Query 64 * i + j of a line has bit i of byte j, so that no write waits for the one before. These
# two functions mark up to 64 queries, and return whether they were well formed.

cdef inline bint mark_given(
    const Batch* batch, const Lanes* lanes, Py_ssize_t first, size_t count, unsigned char bit
) noexcept nogil:
    cdef uint64_t position, size = lanes.size
    cdef Py_ssize_t column, stride = batch.row_stride
    cdef size_t byte
    cdef const int64_t* cells
    cdef const unsigned int* number = <const unsigned int*>batch.number
    cdef unsigned char* given = lanes.given
    for column in range(batch.width):
        cells = batch.given + first * stride + column * batch.cell_stride
        for byte in range(count):
            position = cells[<Py_ssize_t>byte * stride]
            if position < size:
                given[<size_t>number[position] * LINE_BYTES + byte] |= bit
            elif <int64_t>position != -1:
                return False
    return True


cdef inline bint mark_ends(
    Batch batch, Lanes lanes, Py_ssize_t first, Py_ssize_t count, unsigned char bit
) noexcept nogil:
    cdef uint64_t x, y, size = lanes.size
    cdef Py_ssize_t byte
    cdef unsigned char clash = 0
    for byte in range(count):
        x, y = batch.x[(first + byte) * batch.x_stride], batch.y[(first + byte) * batch.y_stride]
        if x >= size or y >= size or x == y:
            return False
        x = <size_t>batch.number[x] * LINE_BYTES + byte
        y = <size_t>batch.number[y] * LINE_BYTES + byte
        lanes.rising[x] |= bit
        lanes.targets[y] |= bit
        clash |= lanes.given[x] | lanes.given[y]
    return not clash & bit


cdef int sweep_lanes(
    const Batch* batch, Py_ssize_t first, int count, Lanes* lanes, int few, int* undecided
) noexcept nogil:
    """Sweep up to LANES queries until few are undecided; return how many, or -1 if one is bad."""
    cdef int index, bit, byte, start, length
    cdef unsigned char answers[LANES]
    memset(lanes.given, 0, 3 * <size_t>lanes.size * LINE_BYTES)
    for bit in range((count + LINE_BYTES - 1) // LINE_BYTES):
        start = bit * LINE_BYTES
        length = min(count - start, <int>LINE_BYTES)
        if not (
            mark_given(batch, lanes, first + start, length, 1 << bit)
            and mark_ends(batch[0], lanes[0], first + start, length, 1 << bit)
        ):
            return -1
    for _ in range(MAX_SWEEPS):
        batch.sweep(lanes)
        if count_all(<const word_t*>lanes.moving, LANES // 64) <= few:
            break
    for bit in range(8):
        for byte in range(LINE_BYTES):
            answers[bit * LINE_BYTES + byte] = not lanes.met[byte] & <unsigned char>(1 << bit)
    memcpy(batch.answers + first, answers, count)
    count = append_all(<const word_t*>lanes.moving, LANES // 64, undecided)
    for index in range(count):
        undecided[index] = (undecided[index] & 7) * LINE_BYTES + (undecided[index] >> 3)
    return count


cdef Py_ssize_t answer_lanes(
    const Edges* graph, const Batch* batch, Py_ssize_t first, int count, Lanes* lanes, Work* work,
    Stragglers* later,
) noexcept nogil:
    """Answer up to LANES queries, or leave some for `later`; return a malformed one, or -1."""
    cdef int undecided[LANES]
    cdef int index, left = -1
    cdef Py_ssize_t query
    # A sweep costs about as much as this many single walks.
    cdef int few = (graph.size + graph.parents.edges) // 128 if is_small(graph) else 1
    if count >= 8:
        left = sweep_lanes(batch, first, count, lanes, FEW if later != NULL else few, undecided)
    for index in range(count if left < 0 else left):
        query = first + (index if left < 0 else undecided[index])
        if later != NULL and 0 <= left <= FEW:
            put_off(batch, query, later)
        elif not answer_one(graph, batch, query, work):
            return query
    return -1


cdef inline void put_off(const Batch* batch, Py_ssize_t query, Stragglers* later) noexcept nogil:
    cdef Py_ssize_t cell
    cdef int64_t* row = later.rows + later.count * (2 + batch.width)
    row[0], row[1] = batch.x[query * batch.x_stride], batch.y[query * batch.y_stride]
    for cell in range(batch.width):
        row[2 + cell] = batch.given[query * batch.row_stride + cell * batch.cell_stride]
    later.queries[later.count] = query
    later.count += 1


cdef Py_ssize_t answer_range(
    const Edges* graph, const Batch* batch, Py_ssize_t first, Py_ssize_t stop, Lanes* lanes,
    Work* work,
) noexcept nogil:
    """Return the first malformed query, or -1."""
    cdef Py_ssize_t malformed, span = 2 + batch.width
    cdef int count, index
    cdef Stragglers later
    cdef unsigned char answers[LANES]
    cdef bint puts_off = batch.width <= WIDEST_PUT_OFF and stop - first > 2 * LANES
    cdef Batch copies = batch[0]
    copies.x, copies.y, copies.given = &later.rows[0], &later.rows[1], &later.rows[2]
    copies.x_stride = copies.y_stride = copies.row_stride = span
    copies.cell_stride, copies.answers, later.count = 1, &answers[0], 0
    while first < stop:
        count = <int>min(stop - first, <Py_ssize_t>LANES)
        malformed = answer_lanes(
            graph, batch, first, count, lanes, work, &later if puts_off else NULL
        )
        if malformed >= 0:
            return malformed
        first += count
        if later.count > LANES - FEW or first == stop:
            malformed = answer_lanes(graph, &copies, 0, later.count, lanes, work, NULL)
            if malformed >= 0:
                return later.queries[malformed]
            for index in range(later.count):
                batch.answers[later.queries[index]] = answers[index]
            later.count = 0
    return -1


cdef Py_ssize_t answer_batch(const Edges* graph, const Batch* batch, Py_ssize_t count) except -2:
    """Fill in the answers; return the first malformed query, or -1."""
    cdef Py_ssize_t first = 0, stop, malformed = -1
    cdef Py_ssize_t size = graph.size, span = size * LINE_BYTES
    # Queries between looks for Ctrl-C: some tens of milliseconds' worth.
    cdef Py_ssize_t stride = LANES * (1 + 1_000_000 // (
        LANES * (1 + batch.width) + size + graph.parents.edges + graph.siblings.edges
    ))
    cdef void* memory = NULL
    cdef Lanes lanes
    cdef Work work
    lanes.size = graph.size
    lanes.parents = Neighbours(graph.parents.first_edge, graph.parents.targets)
    lanes.children = Neighbours(graph.children.first_edge, graph.children.targets)
    lanes.siblings = Neighbours(graph.siblings.first_edge, graph.siblings.targets)
    open_work(&work, graph)
    try:
        memory = malloc(4 * span + 3 * LINE_BYTES)
        if memory == NULL:
            raise MemoryError()
        lanes.moving = <unsigned char*>((<uintptr_t>memory | (LINE_BYTES - 1)) + 1)
        lanes.met, lanes.given = lanes.moving + LINE_BYTES, lanes.moving + 2 * LINE_BYTES
        lanes.rising, lanes.targets = lanes.given + span, lanes.given + 2 * span
        lanes.falling = lanes.given + 3 * span
        while first < count and malformed < 0:
            stop = min(count, first + stride)
            with nogil:
                malformed = answer_range(graph, batch, first, stop, &lanes, &work)
            first = stop
            PyErr_CheckSignals()
    finally:
        free(memory)
        free(work.heap)
    return malformed
