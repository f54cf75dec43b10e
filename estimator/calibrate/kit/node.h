/* What the kernels of the node's library work on. */
#ifndef P3T_NODE_H
#define P3T_NODE_H

/* A call makes `rows` runs of a loop of `n` iterations, or of `lengths[row]` where a kernel says
   so. Reals lie between 0.5 and 1, `ones` are 1, and the arrays may be read a little past `n`. */
struct work {
  double *a, *b, *c, *ones;
  float *singles;
  int *numbers, *index, *lengths;
  long n, rows, stride, place;
  double result;
};

typedef void kernel(struct work *);

/* `n` is the length to time it at in L1. Each table ends with a null name. */
struct entry {
  const char *name;
  kernel *run;
  long n;
};
extern const struct entry mixes[], streams[], singles[], forms[];
kernel lines, column_load, column_store, column_sum, column_update, gather, chase;
double called(double);
int longest_unrolled(int runs), fuses(void);

enum { LONG_LOOP = 400, RUNS = 64, PLACES = 4 };

/* SCALAR keeps a loop out of vectors, and PIN keeps a value from being reasoned about.
   SHIFT starts what follows so many times 16 bytes into a line. */
#if defined __GNUC__ && !defined P3T_MODEL
#define SCALAR __asm__ volatile("")
#define SHIFT(k) __asm__ volatile(".p2align 6\n.rept " #k "\nnop\n.p2align 4\n.endr")
#define PIN_INTEGER(x) __asm__ volatile("" : "+r"(x))
#if defined __x86_64__
#define PIN(x) __asm__ volatile("" : "+x"(x))
#elif defined __aarch64__
#define PIN(x) __asm__ volatile("" : "+w"(x))
#else
#define PIN(x) __asm__ volatile("" : "+f"(x))
#endif
#else
#define SCALAR
#define SHIFT(k)
#define PIN_INTEGER(x)
#define PIN(x)
#endif

/* A kernel from what starts a run, what each iteration does, and what ends a run. */
#define VERSION(name, offset, length, before, body, after)                             \
  void name(struct work *w) {                                                          \
    SHIFT(offset);                                                                     \
    double *a = w->a, *b = w->b, *c = w->c, *ones = w->ones;                           \
    double s = b[0], t = b[1], u = b[2], v = b[3], x = b[4], y = b[5], z = b[6];       \
    int *p = w->numbers, *q = p + LONG_LOOP + 48, *index = w->index, j = p[0];         \
    long n = w->n, rows = w->rows, stride = w->stride;                                 \
    (void)a, (void)c, (void)ones, (void)q, (void)index, (void)n, (void)stride;         \
    for (long r = 0; r < rows; r++) {                                                  \
      long trips = length;                                                             \
      before;                                                                          \
      for (long i = 0; i < trips; i++) {                                               \
        SCALAR;                                                                        \
        body;                                                                          \
      }                                                                                \
      after;                                                                           \
    }                                                                                  \
    w->result = (s + t + u + v) * x * y * z + j;                                       \
  }

/* A short loop that straddles two lines of code may take twice as long. Nobody knows where a
   program's loops will fall, so a file that defines PLACED has each of its own at four places. */
#if defined PLACED && !defined P3T_MODEL
#define NEST(name, ...)                                                                \
  static VERSION(name##_0, 0, __VA_ARGS__) static VERSION(name##_1, 1, __VA_ARGS__)    \
  static VERSION(name##_2, 2, __VA_ARGS__) static VERSION(name##_3, 3, __VA_ARGS__)    \
  void name(struct work *w) {                                                          \
    static kernel *const placed[PLACES] = {name##_0, name##_1, name##_2, name##_3};    \
    placed[w->place](w);                                                               \
  }
#else
#define NEST(name, ...) VERSION(name, 0, __VA_ARGS__)
#endif
#define LOOP(name, body) NEST(name, n, , body, )

#endif
