/* What a kernel that p3t writes for a loop nest uses, and how it describes itself to nest.c. */
#ifndef P3T_NEST_H
#define P3T_NEST_H

#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* The kernel touches bytes `low` to `high` of an array that starts `phase` bytes into a page.
   Its elements have `size` bytes. They are integers below `spread`, or reals if that is 0. */
typedef struct {
  long low, high;
  int phase, size;
  long spread;
} p3t_array;

/* A sample runs `length` iterations in each of the `stretches` of an outer loop's `trips`. */
typedef struct {
  const char *name;
  void (*run)(int place, char **arrays, long first, long end);
  const p3t_array *arrays;
  int count;
  long trips;
  int stretches;
  long length;
} p3t_nest;

extern const p3t_nest p3t_the_nest;

/* Values that the compiler cannot see, and a routine that it cannot inline. */
enum { P3T_SEEDS = 64 };
extern double p3t_reals[P3T_SEEDS];
extern long p3t_integers[P3T_SEEDS];
extern const double p3t_least, p3t_most;
void p3t_call(void);

/* A tight loop can take twice as long if it straddles a line of code, and where the program's will
   lie is not known. So each kernel is compiled at several places in a line. */
enum { P3T_PLACES = 4 };
#ifdef __has_attribute
#if __has_attribute(patchable_function_entry)
#define PLACED(bytes) __attribute__((aligned(64), patchable_function_entry(bytes, bytes)))
#endif
#endif
#ifndef PLACED
#define PLACED(bytes)
#endif

#define ROW(type, start) (*(type(*)[])(start))
#define POSITIVE(x) double_max(x, p3t_least)
#define TAME(x) double_min(POSITIVE(x), p3t_most)

#define EXTREMES(type)                                                     \
  static inline type type##_min(type a, type b) { return a < b ? a : b; } \
  static inline type type##_max(type a, type b) { return a > b ? a : b; }
EXTREMES(long)
EXTREMES(float)
EXTREMES(double)

static inline long floordiv(long a, long b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
static inline long floormod(long a, long b) { return a - b * floordiv(a, b); }

/* Fortran's product, which does not look for infinities. */
#define COMPLEX(type, real, imaginary)                                               \
  static inline type _Complex type##_complex(type x, type y) {                       \
    union {                                                                          \
      type parts[2];                                                                 \
      type _Complex whole;                                                           \
    } number = {{x, y}};                                                             \
    return number.whole;                                                             \
  }                                                                                  \
  static inline type _Complex type##_product(type _Complex a, type _Complex b) {     \
    return type##_complex(real(a) * real(b) - imaginary(a) * imaginary(b),           \
                          real(a) * imaginary(b) + imaginary(a) * real(b));          \
  }
COMPLEX(float, crealf, cimagf)
COMPLEX(double, creal, cimag)

#endif
