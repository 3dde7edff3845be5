# Sets of nodes as bits, and the adjacency rows made of them.

cdef extern from "machine.h" nogil:
    int lowest_bit(uint64_t word)
    int count_bits(uint64_t word)

ctypedef uint64_t word_t


cdef inline bint has(const word_t* nodes, int node) noexcept nogil:
    return (nodes[node >> 6] >> (node & 63)) & 1


cdef inline void add(word_t* nodes, int node) noexcept nogil:
    nodes[node >> 6] |= (<word_t>1) << (node & 63)


cdef inline void discard(word_t* nodes, int node) noexcept nogil:
    nodes[node >> 6] &= ~((<word_t>1) << (node & 63))


cdef inline int append_word(word_t word, int base, int* queue, int end) noexcept nogil:
    while word:
        queue[end] = base + lowest_bit(word)
        end += 1
        word &= word - 1
    return end


cdef inline int append_all(const word_t* nodes, int words, int* queue) noexcept nogil:
    cdef int index, end = 0
    for index in range(words):
        end = append_word(nodes[index], index << 6, queue, end)
    return end


cdef inline int count_all(const word_t* nodes, int words) noexcept nogil:
    cdef int index, count = 0
    for index in range(words):
        count += count_bits(nodes[index])
    return count


cdef inline int first_shared(const word_t* left, const word_t* right, int words) noexcept nogil:
    """The lowest node in both sets, or -1."""
    cdef int index
    for index in range(words):
        if left[index] & right[index]:
            return (index << 6) + lowest_bit(left[index] & right[index])
    return -1


cdef void* allocate(size_t count, size_t size) except NULL:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError()
    return memory


# A row keeps only its non-zero words: a dense row costs n/64 blocks, a sparse one its degree.
cdef struct Block:
    word_t bits
    int index


cdef struct Rows:
    int* first_block
    Block* blocks
    # The same edges as pairs in ascending order, for sweeps and for listing.
    int edges
    int* first_edge
    int* sources
    int* targets


cdef int compare_keys(const void* left, const void* right) noexcept nogil:
    cdef uint64_t a = (<const uint64_t*>left)[0], b = (<const uint64_t*>right)[0]
    return (a > b) - (a < b)


cdef enum:
    FORWARD = 1
    BACKWARD = 2


cdef int fill_rows(
    Rows* rows, int size, const int[::1] pairs, const int* number, int directions
) except -1:
    """Index the flat (source, target) pairs, renumbered, in one direction or both."""
    cdef int count = 0, blocks = 0, position, source, target
    cdef uint64_t* keys = <uint64_t*>allocate(pairs.shape[0], sizeof(uint64_t))
    try:
        for position in range(0, pairs.shape[0] - 1, 2):
            source, target = pairs[position], pairs[position + 1]
            if not (0 <= source < size and 0 <= target < size):
                raise IndexError("an edge ends outside the graph")
            if number != NULL:
                source, target = number[source], number[target]
            if directions & FORWARD:
                keys[count] = (<uint64_t>source) << 32 | <uint64_t>target
                count += 1
            if directions & BACKWARD:
                keys[count] = (<uint64_t>target) << 32 | <uint64_t>source
                count += 1
        qsort(keys, count, sizeof(uint64_t), compare_keys)
        rows.first_block = <int*>allocate(size + 1, sizeof(int))
        rows.first_edge = <int*>allocate(size + 1, sizeof(int))
        rows.blocks = <Block*>allocate(count, sizeof(Block))
        rows.sources = <int*>allocate(count, sizeof(int))
        rows.targets = <int*>allocate(count, sizeof(int))
        rows.edges = 0
        for position in range(count):
            if position and keys[position] == keys[position - 1]:
                continue
            source, target = <int>(keys[position] >> 32), <int>(keys[position] & 0x7FFFFFFF)
            if position == 0 or keys[position] >> 6 != keys[position - 1] >> 6:
                rows.blocks[blocks].index = target >> 6
                rows.first_block[source + 1] += 1
                blocks += 1
            rows.blocks[blocks - 1].bits |= (<word_t>1) << (target & 63)
            rows.sources[rows.edges], rows.targets[rows.edges] = source, target
            rows.first_edge[source + 1] += 1
            rows.edges += 1
        for source in range(size):
            rows.first_block[source + 1] += rows.first_block[source]
            rows.first_edge[source + 1] += rows.first_edge[source]
    finally:
        free(keys)
    return 0


cdef void free_rows(Rows* rows) noexcept:
    free(rows.first_block)
    free(rows.blocks)
    free(rows.first_edge)
    free(rows.sources)
    free(rows.targets)
    memset(rows, 0, sizeof(Rows))


cdef inline void add_row(const Rows* rows, int node, word_t* nodes) noexcept nogil:
    cdef int block
    for block in range(rows.first_block[node], rows.first_block[node + 1]):
        nodes[rows.blocks[block].index] |= rows.blocks[block].bits


cdef inline word_t row_word(const Rows* rows, int node) noexcept nogil:
    """The row of a graph that fits one word, read without a branch."""
    cdef int block = rows.first_block[node]
    return rows.blocks[block].bits & -<word_t>(rows.first_block[node + 1] - block)


cdef inline int claim_row(
    const Rows* rows, int node, word_t* unseen, const word_t* barred, int* queue, int end
) noexcept nogil:
    """Move the row's nodes that are unseen and not barred to the queue; return its new end."""
    cdef const Block* block = rows.blocks + rows.first_block[node]
    cdef const Block* stop = rows.blocks + rows.first_block[node + 1]
    cdef word_t fresh
    while block < stop:
        fresh = block.bits & unseen[block.index]
        if barred != NULL:
            fresh &= ~barred[block.index]
        unseen[block.index] ^= fresh
        end = append_word(fresh, block.index << 6, queue, end)
        block += 1
    return end


cdef inline int claim_all(
    const word_t* nodes, word_t* unseen, int words, int* queue
) noexcept nogil:
    """Start a queue with those of the nodes that are unseen."""
    cdef int index, end = 0
    for index in range(words):
        end = append_word(nodes[index] & unseen[index], index << 6, queue, end)
        unseen[index] &= ~nodes[index]
    return end


cdef inline void add_queue(const int* queue, int end, word_t* nodes) noexcept nogil:
    cdef int position
    for position in range(end):
        add(nodes, queue[position])
