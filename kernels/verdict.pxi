# Whether P(y | do(x), given) is identifiable (Shpitser and Pearl 2006), without the formula.
# Hidden nodes stay in place, since a projection can be quadratic in the size of the graph.

cdef inline int count_observed(const Work* work, int end) noexcept nogil:
    cdef int position, count = 0
    for position in range(end):
        count += not has(work.hidden, work.queue[position])
    return count


cdef int isolate(
    const Edges* graph, Work* work, const word_t* district, int observed, word_t* container
) noexcept nogil:
    """Shrink the container by turns to the district's ancestors and to its district there.

    Return the turns that it takes to leave only the district, or -1 on sticking at a hedge.
    """
    cdef int index, end, remaining, turns = 0, before = graph.size + 1
    fill(graph, container)
    while True:
        for index in range(work.words):
            work.unseen[index] = container[index] | work.hidden[index]
        end = claim_all(district, work.unseen, work.words, work.queue)
        end = flood(&graph.parents, work.unseen, NULL, NULL, work.queue, end)
        if count_observed(work, end) == observed:
            return turns
        clear(work, container)
        add_queue(work.queue, end, container)
        # Hidden causes of observed ancestors are ancestors too, so the container is whole.
        end = claim_all(district, container, work.words, work.queue)
        end = flood_district(graph, work, container, end)
        clear(work, container)
        add_queue(work.queue, end, container)
        remaining = count_observed(work, end)
        if remaining == observed:
            return turns + 1 if turns else 0
        if remaining == before:
            return -1
        before, turns = remaining, turns + 2


cdef void move_conditions_to_actions(const Edges* graph, Work* work) noexcept nogil:
    """Rule 2 turns each condition into an action where it can; the rest join the outcomes."""
    cdef int index, node
    cdef word_t word
    copy(work, work.cut_incoming, work.x)
    copy(work, work.spare, work.given)
    for index in range(work.words):
        work.given[index] |= work.x[index]
    clear(work, work.x)
    for index in range(work.words):
        word = work.spare[index]
        while word:
            node = (index << 6) + lowest_bit(word)
            word &= word - 1
            add(work.x, node)
            add(work.cut_outgoing, node)
            discard(work.given, node)
            if is_separated(graph, work):
                add(work.cut_incoming, node)
            discard(work.x, node)
            discard(work.cut_outgoing, node)
            add(work.given, node)
    for index in range(work.words):
        work.x[index] = work.cut_incoming[index]
        work.y[index] |= work.spare[index] & ~work.x[index]
    clear(work, work.cut_incoming)


cdef int identification_depth(const Edges* graph, Work* work) noexcept nogil:
    """The most turns that a district needs, or -1 if the query is not identifiable."""
    move_conditions_to_actions(graph, work)
    return joint_depth(graph, work)


cdef int joint_depth(const Edges* graph, Work* work) noexcept nogil:
    """The same for P(y | do(x)). It leaves x, y, given and hidden as they are."""
    cdef int index, position, end, observed, turns, depth = 0
    cdef word_t* pending = work.found
    cdef word_t* district = work.spare
    cdef word_t* container = work.barred

    # Only a district that holds an action, among the outcomes' ancestors, can hold a hedge.
    copy(work, work.area, work.y)
    close_upward(graph, work, work.area)
    end = claim_all(work.x, work.area, work.words, work.queue)
    end = flood_district(graph, work, work.area, end)
    clear(work, work.area)
    add_queue(work.queue, end, work.area)

    copy(work, pending, work.y)
    close_over(&graph.parents, work, pending, NULL, work.x)
    for index in range(work.words):
        pending[index] &= work.area[index]
    for index in range(work.words):
        while pending[index] & ~work.hidden[index]:
            work.queue[0] = (index << 6) + lowest_bit(pending[index] & ~work.hidden[index])
            discard(pending, work.queue[0])
            end = flood_district(graph, work, pending, 1)
            clear(work, district)
            observed = 0
            for position in range(end):
                if not has(work.hidden, work.queue[position]):
                    add(district, work.queue[position])
                    observed += 1
            turns = isolate(graph, work, district, observed, container)
            if turns < 0:
                return -1
            depth = max(depth, turns)
    return depth


cdef struct Hiding:
    # The nodes that might be hidden, in ascending order, and the depth without those that are.
    int* spare
    int depth
    bint near_first, deepen
    # Whether a block has stayed only because ID would recurse further without it.
    bint held_back


cdef int hide_block(const Edges* graph, Work* work, Hiding* hiding, int start, int stop) except -1:
    """Whole blocks are tried before their halves, so the cost follows the nodes that must stay."""
    cdef int position, middle, depth = -1
    PyErr_CheckSignals()
    add_queue(hiding.spare + start, stop - start, work.hidden)
    if not overlap(work.hidden, work.given, work.words):
        depth = joint_depth(graph, work)
    if depth >= 0 and (depth <= hiding.depth or hiding.deepen):
        hiding.depth = depth
        return 0
    hiding.held_back |= depth >= 0
    middle = start
    for position in range(start, stop):
        discard(work.hidden, hiding.spare[position])
        middle += hiding.spare[position] <= (hiding.spare[start] + hiding.spare[stop - 1]) // 2
    if middle < stop:
        if not hiding.near_first:
            hide_block(graph, work, hiding, start, middle)
        hide_block(graph, work, hiding, middle, stop)
        if hiding.near_first:
            hide_block(graph, work, hiding, start, middle)
    return 0


cdef int hide_unneeded(const Edges* graph, Work* work, bint near_first, bint deepen) except -1:
    """Add to ``work.hidden``, and return whether `deepen` could make a difference.

    Meanwhile ``work.given`` holds the nodes that are known to stay.
    """
    cdef Hiding hiding = Hiding(NULL, 0, near_first, deepen, False)
    cdef int index, count
    find_area(graph, work)
    for index in range(work.words):
        work.area[index] &= ~(
            work.x[index] | work.y[index] | work.given[index] | work.hidden[index]
        )
    hiding.spare = <int*>allocate(count_all(work.area, work.words), sizeof(int))
    try:
        count = append_all(work.area, work.words, hiding.spare)
        move_conditions_to_actions(graph, work)
        hiding.depth = joint_depth(graph, work)
        find_confounders(graph, work, work.given)
        hide_block(graph, work, &hiding, 0, count)
    finally:
        free(hiding.spare)
    return hiding.held_back


cdef void find_confounders(const Edges* graph, Work* work, word_t* found) noexcept nogil:
    """The parents of both an action and its child on a causal path. Hiding one leaves a hedge."""
    cdef int position, index, edge, action
    copy(work, work.area, work.y)
    close_over(&graph.parents, work, work.area, NULL, work.x)
    clear(work, found)
    for position in range(append_all(work.x, work.words, work.queue)):
        action = work.queue[position]
        clear(work, work.spare)
        clear(work, work.barred)
        add_row(&graph.parents, action, work.spare)
        for edge in range(graph.children.first_edge[action], graph.children.first_edge[action + 1]):
            if has(work.area, graph.children.targets[edge]):
                add_row(&graph.parents, graph.children.targets[edge], work.barred)
        for index in range(work.words):
            found[index] |= work.spare[index] & work.barred[index]
