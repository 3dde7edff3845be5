/* What the kernel needs of the compiler and cannot say in Cython. */
#ifndef SYMID_MACHINE_H
#define SYMID_MACHINE_H
#include <stdint.h>
#include <stdlib.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "symid needs a little-endian machine"
#endif

#if defined(__GNUC__)
#define lowest_bit(word) __builtin_ctzll(word)
#define count_bits(word) __builtin_popcountll(word)
#else
#include <intrin.h>
#define count_bits(word) ((int)__popcnt64(word))
static __inline int lowest_bit(uint64_t word) {
    unsigned long position;
    _BitScanForward64(&position, word);
    return (int)position;
}
#endif

/* A batch keeps one bit per query, in one cache line per node. */
#define LINE_BYTES 64

typedef struct {
    const int *first_edge, *targets;
} Neighbours;

/* The state of a line's worth of walks. Each pointer leads to aligned lines. */
typedef struct {
    int size;
    Neighbours parents, children, siblings;
    /* A line per node: it is given; it is the target; the walk may leave it by an arrowhead; the
       walk may leave it by a tail. */
    unsigned char *given, *targets, *rising, *falling;
    /* One line each: the walk has met its target; it has not, and needs another sweep. */
    unsigned char *met, *moving;
} Lanes;

typedef void (*Sweep)(const Lanes *);

/* The sweep is compiled once for each instruction set, with vectors of that set's own width, since
   compilers handle wider ones badly. So one build suits every processor. */
#define SWEEP sweep_baseline
#define TARGET
#define VECTOR_BYTES 16
#include "sweep.h"

#if defined(__x86_64__) && defined(__GNUC__)
#define SWEEP sweep_avx2
#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#include "sweep.h"

#define SWEEP sweep_avx512
#define TARGET __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#include "sweep.h"

#define SWEEP_AVX2 (__builtin_cpu_supports("avx2") ? sweep_avx2 : NULL)
#define SWEEP_AVX512 (__builtin_cpu_supports("avx512f") ? sweep_avx512 : NULL)
#else
#define SWEEP_AVX2 NULL
#define SWEEP_AVX512 NULL
#endif
#endif
