/* Which forms of loop the compiler vectorises. Each form differs from the plainest in one way,
   and is timed against a twin that is kept scalar. */
#include <math.h>

#include "node.h"

enum { N = 512 };

/* Other files could read these, so no store can be left out. */
float form_in[2 * N], form_other[N], form_out[N], form_s = 0.7f, form_t = 0.3f;
double form_top[N / 2], form_bottom[N / 2];
float *form_from = form_in, *form_to = form_out;

#define POLYNOMIAL(x) (((x) * s + t) * ((x) * t + s) * ((x) + s) + t)
#define TWIN(name, directive, barrier, trips, body)     \
  static void name(struct work *w) {                       \
    float s = form_s, t = form_t, sum = 0;                 \
    float *from = form_from, *to = form_to;                \
    int n = (int)w->n;                                     \
    (void)s, (void)t, (void)from, (void)to, (void)n;       \
    directive for (int i = 0; i < trips; i++) {            \
      barrier;                                             \
      body;                                                \
    }                                                      \
    w->result = sum;                                       \
  }
#define SERIES                                              \
  float y = 0;                                              \
  for (int k = 0; k < 20; k++) y = y * s + form_in[i + 16 * k]; \
  form_out[i] = y
#define FORM(name, trips, body) \
  TWIN(name, , , trips, body) TWIN(name##_scalar, , SCALAR, trips, body)

FORM(loops, N, form_out[i] = POLYNOMIAL(form_in[i]))
FORM(any_trips, n, form_out[i] = POLYNOMIAL(form_in[i]))
FORM(pointers, N, to[i] = POLYNOMIAL(from[i]))
FORM(sums, N, sum += form_in[i] * form_other[i])
FORM(backwards, N, form_out[i] = POLYNOMIAL(form_in[N - 1 - i]))
FORM(strides, N, form_out[i] = POLYNOMIAL(form_in[2 * i]) + form_in[2 * i + 1])
FORM(choices, N, float y = POLYNOMIAL(form_in[i]); form_out[i] = y > s ? y : t)
FORM(branches, N, if (form_in[i] > 0) form_out[i] = POLYNOMIAL(form_in[i]))
FORM(roots, N, form_out[i] = sqrtf(form_in[i]))
FORM(functions, N, form_out[i] = expf(form_in[i]))
/* Nothing but arithmetic limits this one, so its gain is the lanes that the core really has. */
FORM(width, N, float y = form_in[i]; float z = POLYNOMIAL(y) * POLYNOMIAL(y * y);
     form_out[i] = z * POLYNOMIAL(y - t) * POLYNOMIAL(s - y))
FORM(divides, N / 2, form_top[i] = 0.7 / form_bottom[i])
FORM(outer, N, SERIES)
TWIN(directives, _Pragma("omp simd"), , n, to[i] = POLYNOMIAL(from[i]))
TWIN(directives_scalar, , SCALAR, n, to[i] = POLYNOMIAL(from[i]))

static void prepare(struct work *w) {
  for (int i = 0; i < 2 * N; i++)
    form_bottom[i / 4] = form_other[i / 2] = form_in[i] = (float)w->a[i % LONG_LOOP];
}

/* In a file of its own, so that it is really called. */
double called(double x) { return x + 1; }

/* In a loop that is written out, the counter is a constant. */
#if defined __GNUC__
#define IS_CONSTANT(i) __builtin_constant_p(i)
#else
#define IS_CONSTANT(i) 0
#endif
#define UNROLLED(length)                                  \
  for (int r = 0; r < runs; r++)                          \
    for (int i = 0; i < length; i++) {                    \
      form_top[r] += form_bottom[r * length + i];         \
      if (IS_CONSTANT(i)) longest = length;               \
    }

int longest_unrolled(int runs) {
  int longest = 1;
  UNROLLED(2) UNROLLED(3) UNROLLED(4) UNROLLED(5) UNROLLED(8) UNROLLED(16)
  return longest;
}

/* The last bit of this square is lost if it is rounded before the subtraction. */
int fuses(void) {
  volatile double left = 1 + 0x1p-30, right = left, rounded = 1 + 0x1p-29;
  volatile double rest = left * right - rounded;
  return rest != 0;
}

#define BOTH(name) {#name, name, N}, {#name "_scalar", name##_scalar, N}

/* The first sets up the data of the others. */
const struct entry forms[] = {
    {"prepare", prepare, N}, BOTH(loops), BOTH(any_trips), BOTH(pointers), BOTH(sums),
    BOTH(backwards), BOTH(strides), BOTH(choices), BOTH(branches), BOTH(roots), BOTH(functions),
    BOTH(divides), BOTH(outer), BOTH(width), BOTH(directives), {0}};
