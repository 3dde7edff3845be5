# Separation without surgery, on graphs small enough to keep every node's ancestors as a row.
#
# The cone of a node is the node and all that lead to it by directed paths free of given nodes. Two
# cones touch if they overlap or a bidirected edge joins them. The cones of x, y and the given nodes
# cover the moral graph of their ancestors, and each is connected there. So x and y are separated
# unless a chain of touching cones joins them. Where no ancestor is given, a cone is a stored row.
#
# A row or a cone is a set of nodes. If the graph has bidirected edges, a second set follows it at
# ``sibling_offset``, with the siblings of those nodes.

cdef inline bint is_small(const Edges* graph) noexcept nogil:
    return graph.ancestor_rows != NULL


cdef inline int row_words(const Edges* graph) noexcept nogil:
    return graph.words + graph.sibling_offset


cdef inline void merge(word_t* nodes, const word_t* others, int words) noexcept nogil:
    cdef int index
    for index in range(words):
        nodes[index] |= others[index]


cdef inline bint overlap(const word_t* left, const word_t* right, int words) noexcept nogil:
    cdef int index
    cdef word_t shared = 0
    for index in range(words):
        shared |= left[index] & right[index]
    return shared != 0


cdef int index_small_graph(Edges* graph) except -1:
    """A node's row has its proper ancestors, and then their siblings and its own."""
    cdef int node, edge, parent, words
    cdef word_t* row
    if graph.words > LOCAL_WORDS:
        return 0
    graph.sibling_offset = graph.words if graph.siblings.edges else 0
    words = row_words(graph)
    graph.ancestor_rows = <word_t*>allocate(graph.size * words, sizeof(word_t))
    for node in range(graph.size):
        row = graph.ancestor_rows + node * words
        add_row(&graph.siblings, node, row + graph.sibling_offset)
        for edge in range(graph.parents.first_edge[node], graph.parents.first_edge[node + 1]):
            parent = graph.parents.targets[edge]
            add(row, parent)
            merge(row, graph.ancestor_rows + parent * words, words)
    return 0


cdef enum:
    # Cones are compared in pairs, so a question with more nodes is left to ``moral_walk``.
    MAX_SEEDS = 32


cdef enum Role:
    X
    Y
    GIVEN


cdef struct Seeds:
    # A question on a small graph: for each role, its nodes as a set and as a list.
    word_t sets[3][LOCAL_WORDS]
    int nodes[3][MAX_SEEDS]
    int counts[3]


cdef inline void clear_seeds(const Edges* graph, Seeds* seeds) noexcept nogil:
    cdef int index
    seeds.counts[<int>X] = seeds.counts[<int>Y] = seeds.counts[<int>GIVEN] = 0
    for index in range(graph.words):
        seeds.sets[<int>X][index] = seeds.sets[<int>Y][index] = seeds.sets[<int>GIVEN][index] = 0


cdef inline bint sow(Seeds* seeds, int node, int role) noexcept nogil:
    """Add a node, in the order x, y, given; return False if it has another role, or no room."""
    cdef int earlier
    for earlier in range(role):
        if has(seeds.sets[earlier], node):
            return False
    if seeds.counts[role] == MAX_SEEDS:
        return False
    add(seeds.sets[role], node)
    seeds.nodes[role][seeds.counts[role]] = node
    seeds.counts[role] += 1
    return True


cdef struct Cones:
    const Edges* graph
    # Copies of the graph's, so that the compiler sees where they are constants.
    int words, sibling_offset
    const word_t* given
    # The nodes whose parents some cone has taken one by one.
    word_t* opened


cdef inline bint touch(Cones cones, const word_t* left, const word_t* right) noexcept nogil:
    return overlap(left, right, cones.words) or (
        cones.sibling_offset and overlap(left + cones.sibling_offset, right, cones.words)
    )


cdef inline bint grow_cone(
    Cones cones, word_t* cone, int apex, const word_t* rival
) noexcept nogil:
    """Add to the cone, and return whether it touches the rival, in which case it may stop short.

    It also stops at the nodes that another cone has opened, since the two then overlap.
    """
    cdef int stack[64 * LOCAL_WORDS]
    cdef int node, block, index, end = 1, words = cones.words + cones.sibling_offset
    cdef const Rows* parents = &cones.graph.parents
    cdef const word_t* row
    cdef word_t fresh
    stack[0] = apex
    add(cone, apex)
    while end:
        end -= 1
        node = stack[end]
        row = cones.graph.ancestor_rows + node * words
        if not overlap(row, cones.given, cones.words):
            merge(cone, row, words)
        elif not has(cones.opened, node):
            add(cones.opened, node)
            if cones.sibling_offset:
                add_row(&cones.graph.siblings, node, cone + cones.sibling_offset)
            for block in range(parents.first_block[node], parents.first_block[node + 1]):
                index = parents.blocks[block].index
                fresh = parents.blocks[block].bits & ~cones.given[index] & ~cone[index]
                if rival != NULL and fresh & rival[index]:
                    return True
                cone[index] |= fresh
                end = append_word(fresh, index << 6, stack, end)
    return rival != NULL and touch(cones, cone, rival)


cdef inline bint cones_apart(
    const Edges* graph, const Seeds* seeds, int set_words, int sibling_offset
) noexcept nogil:
    # The nodes that are opened, the cones of x and of y, and one for each given node.
    cdef word_t room[(3 + MAX_SEEDS) * 2 * LOCAL_WORDS]
    cdef int index, node, words = set_words + sibling_offset
    cdef const word_t* given = seeds.sets[<int>GIVEN]
    cdef Cones cones = Cones(graph, set_words, sibling_offset, given, &room[0])
    cdef word_t* near = room + words
    cdef word_t* far = room + 2 * words
    cdef word_t* cone
    # Sets of given nodes, by their places in the list.
    cdef word_t left, before = 0, grown = 0, waiting = (<word_t>1 << seeds.counts[<int>GIVEN]) - 1
    memset(room, 0, 3 * words * sizeof(word_t))
    for index in range(seeds.counts[<int>X]):
        grow_cone(cones, near, seeds.nodes[<int>X][index], NULL)
    for index in range(seeds.counts[<int>Y]):
        if grow_cone(cones, far, seeds.nodes[<int>Y][index], near):
            return False
    while waiting != before:
        left = before = waiting
        while left:
            index = lowest_bit(left)
            left &= left - 1
            node, cone = seeds.nodes[<int>GIVEN][index], room + (3 + index) * words
            # A cone lies within its row, so most need not be grown.
            if not touch(cones, graph.ancestor_rows + node * words, near):
                continue
            if not has(&grown, index):
                add(&grown, index)
                memset(cone, 0, words * sizeof(word_t))
                grow_cone(cones, cone, node, NULL)
            if touch(cones, cone, near):
                if touch(cones, cone, far):
                    return False
                merge(near, cone, words)
                discard(&waiting, index)
    return True


cdef bint seeds_separated(const Edges* graph, const Seeds* seeds) noexcept nogil:
    if graph.words == 1:
        return cones_apart(graph, seeds, 1, graph.sibling_offset != 0)
    if row_words(graph) == 2:
        return cones_apart(graph, seeds, 2, 0)
    return cones_apart(graph, seeds, graph.words, graph.sibling_offset)
