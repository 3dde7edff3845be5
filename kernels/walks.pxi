# Reachability. Surgery is an argument of each walk, never a copy of the graph.

cdef struct Edges:
    # Nodes are numbered in topological order.
    int size
    int words
    Rows parents
    Rows children
    Rows siblings
    # Only for small graphs; otherwise NULL.
    word_t* ancestor_rows
    int sibling_offset


cdef enum:
    WORK_SETS = 12
    LOCAL_WORDS = 32


cdef struct Work:
    # One call's question and scratch. Calls share none, so threads can share a graph.
    int words
    word_t* x
    word_t* y
    word_t* given
    word_t* within
    word_t* cut_incoming
    word_t* cut_outgoing
    word_t* area
    word_t* unseen
    word_t* barred
    word_t* found
    word_t* spare
    word_t* hidden
    int* queue
    void* heap
    word_t local_sets[WORK_SETS * LOCAL_WORDS]
    int local_queue[64 * LOCAL_WORDS]


cdef inline void clear(Work* work, word_t* nodes) noexcept nogil:
    if work.words == 1:  # A call of the library would cost more than the rest of a small walk.
        nodes[0] = 0
    else:
        memset(nodes, 0, work.words * sizeof(word_t))


cdef inline void copy(Work* work, word_t* target, const word_t* source) noexcept nogil:
    if work.words == 1:
        target[0] = source[0]
    else:
        memcpy(target, source, work.words * sizeof(word_t))


cdef inline void fill(const Edges* graph, word_t* nodes) noexcept nogil:
    if graph.size >= 64:
        memset(nodes, 0xFF, graph.words * sizeof(word_t))
    if graph.size & 63:
        nodes[graph.words - 1] = ((<word_t>1) << (graph.size & 63)) - 1


cdef int open_work(Work* work, const Edges* graph) except -1:
    """Start with empty sets, on the whole graph. The caller frees ``work.heap``."""
    cdef size_t words = graph.words
    cdef word_t* sets = work.local_sets
    work.words, work.queue, work.heap = graph.words, work.local_queue, NULL
    if words > LOCAL_WORDS:
        work.heap = malloc(WORK_SETS * words * sizeof(word_t) + graph.size * sizeof(int))
        if work.heap == NULL:
            raise MemoryError()
        sets = <word_t*>work.heap
        work.queue = <int*>(sets + WORK_SETS * words)
    memset(sets, 0, WORK_SETS * words * sizeof(word_t))
    work.x, work.y, work.given, work.within = sets, sets + words, sets + 2 * words, sets + 3 * words
    work.cut_incoming, work.cut_outgoing = sets + 4 * words, sets + 5 * words
    work.area, work.unseen, work.barred = sets + 6 * words, sets + 7 * words, sets + 8 * words
    work.found, work.spare, work.hidden = sets + 9 * words, sets + 10 * words, sets + 11 * words
    fill(graph, work.within)
    return 0


cdef inline int flood(
    const Rows* rows,
    word_t* unseen,
    const word_t* dead_ends,
    const word_t* barred,
    int* queue,
    int end,
) noexcept nogil:
    """Follow one kind of edge from the queue; the queue keeps every node met."""
    cdef int node, position = 0
    while position < end:
        node = queue[position]
        position += 1
        if dead_ends == NULL or not has(dead_ends, node):
            end = claim_row(rows, node, unseen, barred, queue, end)
    return end


cdef void close_over(
    const Rows* rows, Work* work, word_t* nodes, const word_t* dead_ends, const word_t* barred
) noexcept nogil:
    """Replace the nodes by all that they lead to in ``work.within``, themselves included."""
    cdef int index
    copy(work, work.unseen, work.within)
    flood(
        rows, work.unseen, dead_ends, barred, work.queue,
        claim_all(nodes, work.unseen, work.words, work.queue),
    )
    for index in range(work.words):
        nodes[index] = work.within[index] & ~work.unseen[index]


cdef inline void close_upward(const Edges* graph, Work* work, word_t* nodes) noexcept nogil:
    close_over(&graph.parents, work, nodes, work.cut_incoming, work.cut_outgoing)


cdef void find_area(const Edges* graph, Work* work) noexcept nogil:
    """Only the ancestors of a question's nodes can lie on an open path."""
    cdef int index
    for index in range(work.words):
        work.area[index] = work.x[index] | work.y[index] | work.given[index]
    close_upward(graph, work, work.area)


cdef int moral_walk(const Edges* graph, Work* work, bint stop_at_y) noexcept nogil:
    """Walk from x through the ancestral set ``work.area``; -1 on meeting y, if asked to stop.

    Inside that set every collider may count as open, as in the moral graph. So a node needs one
    state, not two: a given node is entered and left by arrowheads only, any other by any edge.
    The nodes met are ``work.queue`` up to the returned end.
    """
    cdef int index, node, position = 0, end
    for index in range(work.words):
        work.unseen[index] = work.area[index]
        work.barred[index] = work.given[index] | work.cut_outgoing[index]
    end = claim_all(work.x, work.unseen, work.words, work.queue)
    while position < end:
        node = work.queue[position]
        position += 1
        if stop_at_y and has(work.y, node):
            return -1
        if not has(work.cut_incoming, node):
            end = claim_row(&graph.parents, node, work.unseen, work.barred, work.queue, end)
            if graph.siblings.edges:
                end = claim_row(
                    &graph.siblings, node, work.unseen, work.cut_incoming, work.queue, end
                )
        if not has(work.barred, node):
            end = claim_row(&graph.children, node, work.unseen, work.cut_incoming, work.queue, end)
    return end


cdef bint is_separated(const Edges* graph, Work* work) noexcept nogil:
    find_area(graph, work)
    return moral_walk(graph, work, True) >= 0


cdef void find_moral_component(const Edges* graph, Work* work) noexcept nogil:
    """Set ``found`` to x's side of the given nodes in the moral graph, with those it touches."""
    cdef int index, position, end = moral_walk(graph, work, False)
    clear(work, work.found)
    for position in range(end):
        if not has(work.cut_incoming, work.queue[position]):
            add_row(&graph.parents, work.queue[position], work.found)
    for index in range(work.words):
        work.found[index] &= work.area[index] & ~work.cut_outgoing[index]
        work.found[index] |= work.area[index] & ~work.unseen[index]


cdef void find_connected(const Edges* graph, Work* work) noexcept nogil:
    """Set ``found`` to the nodes, not themselves given, that have an open path to x."""
    cdef int index, position, node, end
    find_area(graph, work)
    end = moral_walk(graph, work, False)
    # A path that leaves the ancestral set meets no open collider, so it can only descend.
    clear(work, work.spare)
    for position in range(end):
        node = work.queue[position]
        if not has(work.barred, node):
            add_row(&graph.children, node, work.spare)
        if not has(work.cut_incoming, node):
            add_row(&graph.siblings, node, work.spare)
    for index in range(work.words):
        work.found[index] = work.area[index] & ~work.unseen[index] & ~work.given[index]
        work.spare[index] &= ~work.area[index] & ~work.cut_incoming[index]
    close_over(&graph.children, work, work.spare, work.cut_outgoing, work.cut_incoming)
    for index in range(work.words):
        work.found[index] |= work.spare[index]


cdef int flood_district(const Edges* graph, Work* work, word_t* unseen, int end) noexcept nogil:
    """Grow the queue to a district. An edge out of a hidden node counts as bidirected."""
    cdef int node, block, index, position = 0
    cdef word_t fresh, front = 0, before = unseen[0]
    # Choosing a projection repeats this walk many times, mostly on small graphs.
    if graph.words == 1:
        add_queue(work.queue, end, &front)
        while front:
            node = lowest_bit(front)
            fresh = row_word(&graph.parents, node) & work.hidden[0]
            fresh |= row_word(&graph.siblings, node)
            fresh |= row_word(&graph.children, node) & -<word_t>has(work.hidden, node)
            front = front & (front - 1) | fresh & unseen[0]
            unseen[0] &= ~fresh
        return append_word(before ^ unseen[0], 0, work.queue, end)
    while position < end:
        node = work.queue[position]
        position += 1
        end = claim_row(&graph.siblings, node, unseen, NULL, work.queue, end)
        if has(work.hidden, node):
            end = claim_row(&graph.children, node, unseen, NULL, work.queue, end)
        for block in range(graph.parents.first_block[node], graph.parents.first_block[node + 1]):
            index = graph.parents.blocks[block].index
            fresh = graph.parents.blocks[block].bits & work.hidden[index] & unseen[index]
            unseen[index] ^= fresh
            end = append_word(fresh, index << 6, work.queue, end)
    return end
