/* Kernels that each time one thing: a latency, the divider, a call, or an access at random. */
#include <math.h>

#include "node.h"

#define FOUR(step) step; step; step; step

/* Four dependent operations in each iteration, or eight on integers, which take a cycle each. */
NEST(clock_chain, n, register long k = j,
     FOUR(k += stride; PIN_INTEGER(k); k ^= rows; PIN_INTEGER(k)), j = k)
NEST(add_chain, n, y = ones[r], FOUR(x += y; PIN(x)), )
NEST(multiply_chain, n, y = ones[r], FOUR(x *= y; PIN(x)), )
LOOP(fused_chain, FOUR(x = x * s + t; PIN(x)))
LOOP(divide_chain, FOUR(x = s / x; PIN(x)))
LOOP(root_chain, FOUR(x = sqrt(x + s); PIN(x)))
LOOP(forward_chain, FOUR(((volatile double *)c)[index[0]] += s))
LOOP(integer_forward_chain, FOUR(((volatile int *)q)[stride] += j))

/* Two independent operations in each iteration. */
#define TWICE(each) c[i] = each(i); c[i + 9] = each(i + 9)
#define QUOTIENT(i) a[i] / b[i]
#define FRACTION(i) a[i] / s
#define ROOT(i) sqrt(a[i])
LOOP(divides, TWICE(QUOTIENT))
LOOP(fixed_divides, TWICE(FRACTION))
LOOP(roots, TWICE(ROOT))
NEST(single_divides, n, float *f = w->singles; float *g = f + LONG_LOOP + 48,
     g[i] = f[i] / f[i + 4]; g[i + 9] = f[i + 9] / f[i + 13], )
LOOP(integer_divides, q[i] = p[i] / j; q[i + 9] = p[i + 9] % j)

/* One call in each iteration, at arguments of a usual size. */
LOOP(call, c[i] = called(a[i]))
LOOP(call_exp, c[i] = exp(-4 * a[i]))
LOOP(call_log, c[i] = log(4 * a[i]))
LOOP(call_pow, c[i] = pow(a[i], s))
LOOP(call_sin, c[i] = sin(6 * a[i] - 3))
LOOP(call_tan, c[i] = tan(2 * a[i] - 1))
LOOP(call_atan, c[i] = atan(4 * a[i] - 2))
LOOP(call_tanh, c[i] = tanh(4 * a[i] - 2))
NEST(call_expf, n, float *f = w->singles, f[i + LONG_LOOP + 48] = expf(-4 * f[i]), )
LOOP(call_floor, c[i] = floor(9 * a[i]))
LOOP(call_fmax, c[i] = fmax(a[i], s))

/* The same mean length, fixed and not. */
NEST(even_runs, n, , c[i] = a[i] + s * b[i], )
NEST(uneven_runs, w->lengths[r], , c[i] = a[i] + s * b[i], )

LOOP(column_store, a[i * stride + r] = 0.75)
LOOP(gather, x = a[index[i]]; PIN(x))
/* No real is negative, but each address has to wait to know that. */
NEST(chase, n, long k = 0, k = ((long long *)a)[index[i] + k] < 0, j = k)

#define LONG(name) {#name, name, LONG_LOOP}

const struct entry singles[] = {
    LONG(clock_chain), LONG(add_chain), LONG(multiply_chain), LONG(fused_chain),
    LONG(divide_chain), LONG(root_chain), LONG(forward_chain), LONG(integer_forward_chain),
    LONG(divides), LONG(fixed_divides), LONG(roots), LONG(single_divides), LONG(integer_divides),
    LONG(call), LONG(call_exp), LONG(call_log), LONG(call_pow), LONG(call_sin), LONG(call_tan),
    LONG(call_atan), LONG(call_tanh), LONG(call_expf), LONG(call_floor), LONG(call_fmax),
    {"even_runs", even_runs, 32}, {"uneven_runs", uneven_runs, 32}, {0}};
