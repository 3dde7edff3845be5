# The Python face of the kernel. symid/_kernel.pyi documents it.

@cython.final
@cython.auto_pickle(False)
cdef class BitGraph:
    cdef Edges edges
    cdef readonly tuple order
    cdef readonly object everything
    cdef dict numbers
    # The number of the node at each position of the declared order.
    cdef int* declared
    # For small graphs: the number of a node whose name is at an address with this hash.
    cdef unsigned short* by_address
    cdef int address_shift

    def __cinit__(self):
        self.order, self.numbers, self.everything = (), {}, 0

    def __dealloc__(self):
        free_rows(&self.edges.parents)
        free_rows(&self.edges.children)
        free_rows(&self.edges.siblings)
        free(self.edges.ancestor_rows)
        free(self.declared)
        free(self.by_address)

    @staticmethod
    def build(tuple names not None, const int[::1] directed not None,
              const int[::1] bidirected not None):
        cdef BitGraph graph = BitGraph.__new__(BitGraph)
        cdef int number, size
        if len(names) > MAX_NODES or directed.shape[0] + bidirected.shape[0] > 2 * MAX_EDGES:
            raise GraphError(f"the limits are {MAX_NODES:,} nodes and {MAX_EDGES:,} edges")
        size = len(names)
        keys = [name_key(name) for name in names]
        positions = topological_order(names, directed, sorted(range(size), key=keys.__getitem__))
        del keys
        graph.order = tuple([names[position] for position in positions])
        graph.numbers = dict(zip(graph.order, range(size)))
        graph.declared = <int*>allocate(size, sizeof(int))
        for number in range(size):
            graph.declared[<int>positions[number]] = number
        graph.connect(directed, bidirected, graph.declared)
        index_small_graph(&graph.edges)
        if size and is_small(&graph.edges):
            graph.index_addresses()
        return graph

    cdef int connect(
        self, const int[::1] directed, const int[::1] bidirected, const int* number
    ) except -1:
        cdef int size = len(self.order)
        fill_rows(&self.edges.children, size, directed, number, FORWARD)
        fill_rows(&self.edges.parents, size, directed, number, BACKWARD)
        fill_rows(&self.edges.siblings, size, bidirected, number, FORWARD | BACKWARD)
        self.edges.size, self.edges.words = size, (size + 63) >> 6
        self.everything = (1 << <object>size) - 1
        return 0

    # Names and masks

    cdef int index_addresses(self) except -1:
        """Callers mostly pass the graph's own strings, which are then found without a dict."""
        cdef int number, bits = (8 * self.edges.size).bit_length()
        self.address_shift = 64 - bits
        self.by_address = <unsigned short*>allocate(1 << bits, sizeof(unsigned short))
        for number in range(self.edges.size):
            self.by_address[self.address_hash(self.order[number])] = number
        return 0

    cdef inline size_t address_hash(self, name) noexcept:
        return (<uint64_t><uintptr_t><PyObject*>name * 0x9E3779B97F4A7C15ULL) >> self.address_shift

    cdef inline int number_of(self, name) except -1:
        cdef int guess
        if self.by_address != NULL:
            guess = self.by_address[self.address_hash(name)]
            if PyTuple_GET_ITEM(self.order, guess) == <PyObject*>name:
                return guess
        return self.look_up(name)

    cdef int look_up(self, name) except -1:
        cdef PyObject* number = NULL
        if isinstance(name, str):
            number = PyDict_GetItemWithError(self.numbers, name)
        if number == NULL:
            raise QueryError(describe_unknown(name, self.order))
        return <int>PyLong_AsSsize_t(<object>number)

    cdef int read_names(self, names, word_t* nodes) except -1:
        if isinstance(names, str):
            add(nodes, self.number_of(names))
            return 0
        if not isinstance(names, (list, tuple)) and not isinstance(names, Iterable):
            raise QueryError(describe_unknown(names, self.order))
        for name in names:
            add(nodes, self.number_of(name))
        return 0

    cdef inline int sow_names(self, names, Seeds* seeds, Role role) except -1:
        """Return 0 if `sow` refuses a node, or if the names can be read only once."""
        if isinstance(names, str):
            return sow(seeds, self.number_of(names), role)
        if not isinstance(names, (list, tuple, set, frozenset)):
            return 0
        for name in names:
            if not sow(seeds, self.number_of(name), role):
                return 0
        return 1

    cdef int read_mask(self, mask, word_t* nodes) except -1:
        cdef bytes packed
        if type(mask) is not int or mask < 0 or mask > self.everything:
            raise ValueError("not a mask of this graph's nodes")
        if self.edges.words == 1:
            nodes[0] = mask
        elif mask:
            packed = mask.to_bytes(8 * self.edges.words, "little")
            memcpy(nodes, <const char*>packed, 8 * self.edges.words)
        else:
            memset(nodes, 0, 8 * self.edges.words)
        return 0

    cdef object write_mask(self, const word_t* nodes):
        if self.edges.words == 1:
            return nodes[0]
        return int.from_bytes((<const char*>nodes)[:8 * self.edges.words], "little")

    cdef Question ask(self, x, y=0, given=0, within=None, cut_incoming=0, cut_outgoing=0):
        cdef Question question = new_question(&self.edges)
        self.read_mask(x, question.work.x)
        if y:
            self.read_mask(y, question.work.y)
        if given:
            self.read_mask(given, question.work.given)
        if within is not None:
            self.read_mask(within, question.work.within)
        if cut_incoming:
            self.read_mask(cut_incoming, question.work.cut_incoming)
        if cut_outgoing:
            self.read_mask(cut_outgoing, question.work.cut_outgoing)
        return question

    cdef int refuse_overlap(self, Work* work, str first, str second, str third) except -1:
        cdef int node = first_shared(work.x, work.y, work.words)
        if node < 0:
            node, second, third = first_shared(work.x, work.given, work.words), third, second
        if node < 0:
            node, first = first_shared(work.y, work.given, work.words), third
        if node >= 0:
            raise QueryError(f"{self.order[node]!r} is both {first} and {second}")
        return 0

    def number(self, name):
        return self.number_of(name)

    def mask(self, names):
        cdef Question question = new_question(&self.edges)
        self.read_names(names, question.work.x)
        return self.write_mask(question.work.x)

    def members(self, mask):
        cdef Question question = self.ask(mask)
        cdef int position, end = append_all(question.work.x, self.edges.words, question.work.queue)
        return [question.work.queue[position] for position in range(end)]

    def names(self, mask):
        cdef Question question = self.ask(mask)
        cdef int position, end = append_all(question.work.x, self.edges.words, question.work.queue)
        return [self.order[question.work.queue[position]] for position in range(end)]

    def directed_pairs(self):
        cdef const Rows* rows = &self.edges.children
        cdef int edge
        return [(rows.sources[edge], rows.targets[edge]) for edge in range(rows.edges)]

    def bidirected_pairs(self):
        cdef const Rows* rows = &self.edges.siblings
        cdef int edge
        return [
            (rows.sources[edge], rows.targets[edge])
            for edge in range(rows.edges)
            if rows.sources[edge] < rows.targets[edge]
        ]

    # Walks

    cdef object neighbours(self, const Rows* rows, nodes):
        cdef Question question = self.ask(nodes)
        cdef Work* work = &question.work
        cdef int position
        for position in range(append_all(work.x, work.words, work.queue)):
            add_row(rows, work.queue[position], work.found)
        return self.write_mask(work.found)

    def parents(self, nodes):
        return self.neighbours(&self.edges.parents, nodes)

    def children(self, nodes):
        return self.neighbours(&self.edges.children, nodes)

    def siblings(self, nodes):
        return self.neighbours(&self.edges.siblings, nodes)

    def ancestors(self, nodes, within=None, cut_incoming=0, cut_outgoing=0):
        cdef Question question = self.ask(nodes, 0, 0, within, cut_incoming, cut_outgoing)
        close_upward(&self.edges, &question.work, question.work.x)
        return self.write_mask(question.work.x)

    def descendants(self, nodes, within=None, cut_incoming=0, cut_outgoing=0):
        cdef Question question = self.ask(nodes, 0, 0, within, cut_incoming, cut_outgoing)
        cdef Work* work = &question.work
        close_over(&self.edges.children, work, work.x, work.cut_outgoing, work.cut_incoming)
        return self.write_mask(work.x)

    def district(self, nodes, within=None, cut_incoming=0):
        cdef Question question = self.ask(nodes, 0, 0, within, cut_incoming)
        cdef Work* work = &question.work
        close_over(&self.edges.siblings, work, work.x, work.cut_incoming, work.cut_incoming)
        return self.write_mask(work.x)

    def district_members(self, within=None, cut_incoming=0):
        cdef Question question = self.ask(0, 0, 0, within, cut_incoming)
        cdef Work* work = &question.work
        cdef int index, position, end
        cdef list districts = []
        for index in range(work.words):
            while work.within[index]:
                work.queue[0] = (index << 6) + lowest_bit(work.within[index])
                discard(work.within, work.queue[0])
                end = flood(
                    &self.edges.siblings, work.within, work.cut_incoming, work.cut_incoming,
                    work.queue, 1,
                )
                districts.append([work.queue[position] for position in range(end)])
        return districts

    def separated(self, x, y, given=0, within=None, cut_incoming=0, cut_outgoing=0):
        cdef Question question = self.ask(x, y, given, within, cut_incoming, cut_outgoing)
        return is_separated(&self.edges, &question.work)

    def connected(self, x, given=0, within=None, cut_incoming=0, cut_outgoing=0):
        cdef Question question = self.ask(x, 0, given, within, cut_incoming, cut_outgoing)
        find_connected(&self.edges, &question.work)
        return self.write_mask(question.work.found)

    def moral_component(self, x, given, within, cut_incoming=0, cut_outgoing=0):
        cdef Question question = self.ask(x, 0, given, within, cut_incoming, cut_outgoing)
        copy(&question.work, question.work.area, question.work.within)
        find_moral_component(&self.edges, &question.work)
        return self.write_mask(question.work.found)

    def open_path(self, x, y, given=0, within=None, cut_incoming=0, cut_outgoing=0):
        cdef Question question = self.ask(x, y, given, within, cut_incoming, cut_outgoing)
        return shortest_open_path(&self.edges, &question.work)

    def identification_depth(self, x, y, given=0, hidden=0):
        cdef Question question = self.ask(x, y, given)
        self.read_mask(hidden, question.work.hidden)
        return identification_depth(&self.edges, &question.work)

    cdef tuple hide(self, Term query, hidden, bint near_first, bint deepen):
        cdef Question question = self.ask(query.do, query.outcomes, query.given)
        self.read_mask(hidden, question.work.hidden)
        held_back = hide_unneeded(&self.edges, &question.work, near_first, deepen)
        return self.write_mask(question.work.hidden), held_back

    def hide_unneeded(self, Term query not None, hidden):
        return self.hide(query, hidden, False, False)[0]

    def ways_to_hide(self, Term query not None, hidden):
        ways = [hidden]
        for near_first in (False, True):
            way, held_back = self.hide(query, hidden, near_first, False)
            ways.append(way)
            if held_back:
                ways.append(self.hide(query, hidden, near_first, True)[0])
        return list(dict.fromkeys(ways))

    def identifiable(self, x, y, given, hidden):
        cdef Question question = new_question(&self.edges)
        cdef Work* work = &question.work
        cdef int index, node
        self.read_names(x, work.x)
        self.read_names(y, work.y)
        self.read_names(given, work.given)
        self.refuse_overlap(work, "a treatment", "an outcome", "a condition")
        if first_shared(work.y, work.y, work.words) < 0:
            raise QueryError("a query needs an outcome")
        if hidden:
            self.read_mask(hidden, work.hidden)
            for index in range(work.words):
                work.area[index] = work.x[index] | work.y[index] | work.given[index]
            node = first_shared(work.area, work.hidden, work.words)
            if node >= 0:
                raise QueryError(f"{self.order[node]!r} is hidden, so a query cannot mention it")
        return identification_depth(&self.edges, work) >= 0

    # New graphs, with the same numbering

    cdef BitGraph with_edges(self, directed, bidirected):
        cdef BitGraph graph = BitGraph.__new__(BitGraph)
        graph.order, graph.numbers = self.order, self.numbers
        graph.connect(directed, bidirected, NULL)
        return graph

    def project(self, hidden, within=None):
        cdef Question question = self.ask(0, 0, 0, within)
        directed, bidirected = array("i"), array("i")
        self.read_mask(hidden, question.work.hidden)
        project_edges(&self.edges, &question.work, directed, bidirected)
        return self.with_edges(directed, bidirected)

    def without_edges(self, sources, targets):
        cdef Question question = self.ask(sources, targets)
        cdef const Rows* rows = &self.edges.children
        cdef int edge, source, target
        directed = array("i")
        for edge in range(rows.edges):
            source, target = rows.sources[edge], rows.targets[edge]
            if not (has(question.work.x, source) and has(question.work.y, target)):
                directed.append(source)
                directed.append(target)
        return self.with_edges(
            directed, array("i", [end for pair in self.bidirected_pairs() for end in pair])
        )

    def separated_many(
        self,
        const int64_t[:] x not None,
        const int64_t[:] y not None,
        const int64_t[:, :] given not None,
        unsigned char[::1] answers not None,
        str instruction_set not None = INSTRUCTION_SETS[0],
    ):
        cdef Batch batch
        cdef Py_ssize_t count = x.shape[0]
        if y.shape[0] != count or given.shape[0] != count or answers.shape[0] != count:
            raise ValueError("the arrays differ in length")
        batch.sweep = sweep_for(instruction_set)
        if batch.sweep == NULL:
            raise ValueError(f"this processor has no instruction set {instruction_set!r}")
        if count == 0:
            return -1
        if self.declared == NULL:
            return 0
        batch.x, batch.y, batch.answers = &x[0], &y[0], &answers[0]
        batch.width, batch.number = given.shape[1], self.declared
        batch.x_stride, batch.y_stride = x.strides[0] // 8, y.strides[0] // 8
        batch.given, batch.row_stride, batch.cell_stride = batch.x, 0, 0
        if batch.width:
            batch.given = &given[0, 0]
            batch.row_stride, batch.cell_stride = given.strides[0] // 8, given.strides[1] // 8
        return answer_batch(&self.edges, &batch, count)


@cython.final
@cython.internal
@cython.auto_pickle(False)
@cython.freelist(4)
cdef class Question:
    """Owns a ``Work`` for the length of a call."""

    cdef Work work

    def __dealloc__(self):
        free(self.work.heap)


cdef inline Question new_question(const Edges* graph):
    cdef Question question = Question.__new__(Question)
    open_work(&question.work, graph)
    return question


cdef str describe_unknown(name, tuple known):
    if isinstance(name, str):
        return unknown_name(name, known)
    return f"nodes are named by text, not by {type(name).__name__}: got {name!r}"
