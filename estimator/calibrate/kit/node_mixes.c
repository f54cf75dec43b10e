/* Loops of many mixes of instructions. p3t models this very file, and then looks for the widths
   and the window of a core at which its model gives the times that were measured. */
#define PLACED
#include "node.h"

/* Few instructions: the cost of going round. */
LOOP(fill, c[i] = s)
LOOP(scale, c[i] = s * a[i])
LOOP(sum_two, c[i] = a[i] + b[i])
LOOP(triad, c[i] = a[i] + s * b[i])
LOOP(update, c[i] = s * c[i] + a[i])
LOOP(products, c[i] = a[i] * b[i] - a[i + 9] * b[i + 9])
LOOP(blend, c[i] = s * a[i] + t * b[i] + u * a[i + 9])
LOOP(rotate, x = a[i]; y = b[i]; c[i] = s * x + t * y; c[i + 9] = u * y - v * x)

/* One kind of instruction above all. */
#define FOUR(each) each(0); each(9); each(18); each(27)
#define STORE(k) c[i + k] = s
#define ADDS(k) x = a[i + k] + s; PIN(x); x += t; PIN(x); c[i + k] = x + u
#define MULTIPLIES(k) x = a[i + k] * s; PIN(x); x *= t; PIN(x); c[i + k] = x * u
#define BOTH(k) x = a[i + k] * s + t; PIN(x); c[i + k] = x * u + v
#define PAIRS(k) c[i + k] = (a[i + k] * b[i + k]) + (a[i + k + 4] * b[i + k + 4])
#define TRIADS(k) c[i + k] = a[i + k] + s * b[i + k]
#define INTEGERS(k) q[i + k] = ((p[i + k] + j) ^ 85) - 3
LOOP(stores, FOUR(STORE))
LOOP(adds, FOUR(ADDS))
LOOP(multiplies, FOUR(MULTIPLIES))
LOOP(both, FOUR(BOTH))
LOOP(pairs, FOUR(PAIRS))
LOOP(triads, FOUR(TRIADS))
LOOP(integers, FOUR(INTEGERS))
LOOP(integer_sum, q[i] = p[i] + p[i + 9])
LOOP(integer_clip, q[i] = p[i] + j > p[i + 9] ? p[i] + j : p[i + 9])

/* Long expressions, which the core must overlap from one iteration to the next. */
#define HORNER x = x * y + s; PIN(x); x = x * y + t; PIN(x)
#define TERMS(k) x += a[i + k]; PIN(x); x += b[i + k]; PIN(x)
#define WEIGHTED(k) x += s * a[i + k]; PIN(x); x -= t * b[i + k]; PIN(x)
LOOP(cubic, x = y = a[i]; HORNER; c[i] = x)
LOOP(sextic, x = y = a[i]; HORNER; HORNER; HORNER; c[i] = x)
LOOP(long_series, x = y = a[i]; HORNER; HORNER; HORNER; HORNER; HORNER; HORNER; c[i] = x)
LOOP(five_terms, x = a[i + 40]; TERMS(0); TERMS(9); c[i] = x)
LOOP(nine_terms, x = a[i + 40]; FOUR(TERMS); c[i] = x)
LOOP(weighted_terms, x = a[i + 40]; FOUR(WEIGHTED); c[i] = x)

/* A chain beside other work. Compilers differ on whether to fuse a product into a sum. */
NEST(total, n, x = 0, x += a[i] - b[i], c[r] = x)
NEST(two_sums, n, x = y = 0, x += a[i] - b[i]; y += s - a[i + 9], c[r] = x * y)
NEST(sum_and_store, n, x = 0, c[i] = a[i] + s * b[i]; x += b[i + 9] - a[i + 9], c[r] = x)
NEST(sum_and_stores, n, x = 0, TRIADS(0); TRIADS(9); x += b[i + 20] - a[i + 20], c[r] = x)

/* Short loops, each at several lengths. */
NEST(short_total, n, x = 0, x += a[i + r] - b[i], c[r] = x)
NEST(short_triad, n, , c[i + r] = a[i] + s * b[i], )

/* The same with data from further away, at the driver's lengths and strides. */
LOOP(lines, x = a[i * stride]; PIN(x))
LOOP(two_lines, x = a[i * stride]; PIN(x); y = b[i * stride]; PIN(y))
LOOP(written_lines, c[i * stride] = 1.5 - c[i * stride])
LOOP(negate, c[i] = s - c[i])
LOOP(column_load, x = a[i * stride + r]; PIN(x))
NEST(column_sum, n, x = 0, x += a[i * stride + r] - s, y += x)
LOOP(column_update, a[i * stride + r] = 1.5 - a[i * stride + r])

#define AT(name, n) {#name, name, n}
#define LONG(name) AT(name, LONG_LOOP)

const struct entry mixes[] = {
    LONG(fill), LONG(scale), LONG(sum_two), LONG(triad), LONG(update), LONG(products),
    LONG(blend), LONG(rotate), LONG(stores), LONG(adds), LONG(multiplies), LONG(both),
    LONG(pairs), LONG(triads), LONG(integers), LONG(integer_sum), LONG(integer_clip),
    LONG(cubic), LONG(sextic), LONG(long_series), LONG(five_terms), LONG(nine_terms),
    LONG(weighted_terms), LONG(total), LONG(two_sums), LONG(sum_and_store),
    LONG(sum_and_stores),
    AT(short_total, 4), AT(short_total, 12), AT(short_total, 32), AT(short_total, 96),
    AT(short_triad, 3), AT(short_triad, 8), AT(short_triad, 24),
    LONG(lines), LONG(two_lines), LONG(written_lines), LONG(negate),
    LONG(column_load), LONG(column_sum), LONG(column_update), {0}};

/* `n` is the arrays that each moves through, negative if it touches one element of each line.
   Those that only read come first. */
const struct entry streams[] = {
    AT(lines, -1), AT(two_lines, -2), AT(total, 2), AT(written_lines, -1), AT(negate, 1),
    AT(scale, 2), AT(triad, 3), AT(blend, 3), AT(cubic, 2), {0}};

#ifdef P3T_MODEL
static double reals[4][LONG_LOOP * LONG_LOOP];
static int numbers[3 * LONG_LOOP];

int main(void) {
  struct work w = {reals[0], reals[1], reals[2], reals[3], .numbers = numbers,
                   .n = LONG_LOOP, .rows = RUNS, .stride = RUNS};
  for (const struct entry *one = mixes; one->name; one++) one->run(&w);
}
#endif
