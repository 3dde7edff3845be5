/* Bayes-ball for a line's worth of queries: one pass up the graph, and one down.
   machine.h includes this for each instruction set, with SWEEP, TARGET and VECTOR_BYTES defined. */

#define PARTS ((int)(LINE_BYTES / sizeof(vector)))
#define EACH_PART for (int part = 0; part < PARTS; part++)
#define AT(lines, node) ((vector *)(lines))[(size_t)(node) * PARTS + part]
#define GATHER(lines, neighbours)                                                                 \
    for (int edge = neighbours.first_edge[node]; edge < neighbours.first_edge[node + 1]; edge++) \
        EACH_PART arriving[part] |= AT(lines, neighbours.targets[edge])

TARGET static void SWEEP(const Lanes *shared) {
#if defined(__GNUC__)
    typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
#else
    typedef uint64_t vector;
#endif
    /* A copy, which the compiler knows that no store can change. */
    const Lanes lanes = *shared;
    const int has_siblings = lanes.siblings.first_edge[lanes.size];
    vector met[PARTS] = {0}, turned[PARTS] = {0};
    for (int node = lanes.size - 1; node >= 0; node--) {
        vector arriving[PARTS] = {0};
        if (lanes.children.first_edge[node] == lanes.children.first_edge[node + 1]) continue;
        GATHER(lanes.rising, lanes.children);
        EACH_PART AT(lanes.rising, node) |= arriving[part] & ~AT(lanes.given, node);
    }
    for (int node = 0; node < lanes.size; node++) {
        vector arriving[PARTS] = {0};
        GATHER(lanes.falling, lanes.parents);
        if (has_siblings) GATHER(lanes.rising, lanes.siblings);
        EACH_PART {
            /* A walk turns back up at a given node, and only then needs another sweep. */
            vector given = AT(lanes.given, node), rising = AT(lanes.rising, node);
            vector turning = arriving[part] & given & ~rising;
            vector falling = (arriving[part] | rising) & ~given;
            AT(lanes.rising, node) = rising | turning;
            AT(lanes.falling, node) = falling;
            turned[part] |= turning;
            met[part] |= falling & AT(lanes.targets, node);
        }
    }
    EACH_PART {
        AT(lanes.met, 0) = met[part];
        AT(lanes.moving, 0) = turned[part] & ~met[part];
    }
}

#undef SWEEP
#undef TARGET
#undef VECTOR_BYTES
