"""What C programs compute, by p3t and by gcc."""

import pytest

from estimator.cost.counts import count
from tests.support.c_programs import agree_with_gcc, skeleton_of

PROGRAMS = {
    "conversions": r"""
        enum colour { RED = -2, GREEN, BLUE = 7 };
        int main(void) {
            unsigned char c = 250; signed char s = -3; unsigned u = 3; short h = 32767;
            c += 10; h++;
            CHECK(c);
            CHECK(h);
            CHECK(s < u);
            CHECK((u - 4) / 65536);
            CHECK(-7 / 2 * 10 + -7 % 2);
            CHECK(s >> 1);
            bool b = 0.25; b += 2;
            CHECK(b);
            int i = 7; i *= 1.5; i <<= 2L;
            CHECK(i);
            float f = 16777216; f += 1;
            CHECK(f);
            CHECK(GREEN * BLUE + '\n' + '\377');
            CHECK(sqrt(50) + pow(2, 5) + fabsf(-2) + lround(2.5) + fmod(7, 4) + abs(-9));
            CHECK(fma(2, 3, 4) + rint(2.5) + isnan(f) + (HUGE_VAL > 1));
            CHECK(~5u & 0xff ^ 3 | 64);
            CHECK(sizeof(long double) + _Alignof(double) + sizeof "abc");
            CHECK(_Generic(f, float: 3, default: 4.0));
            CHECK(0 ?: 5);
        }""",
    "side effects": r"""
        int calls;
        int next(void) { return calls++; }
        int main(void) {
            int a[4] = {1, 2, 3, 4}, *p = a, i = 0, j;
            a[next()] += 10; a[next()]++; a[i++] *= 2;
            CHECK(a[0] * 100 + a[1] * 10 + calls + i);
            *p++ = 5; *++p = 6; j = (*p)--;
            CHECK(a[0] + 10 * a[2] + 100 * j + (p - a));
            j = i++ && next(); i > 5 && next(); i > 5 || next();
            CHECK(calls * 10 + j);
            j = a[1] = a[3] = 2.9;
            CHECK(j + a[1]);
            CHECK((i = 4, i + 1) + ({ int t = 0; for (int q = 0; q < 3; q++) t += q; t; }));
            CHECK(1[a] + *(1 + a) + p[-1] + *(p - 2u) + (p > a) + !p);
            i ? next() : calls--;
            CHECK(calls);
        }""",
    "records": r"""
        typedef struct { char tag; double w; int v[3]; } Item;
        struct outer { int a; union { int u; struct { short lo, hi; }; }; Item item; };
        struct flags { unsigned a : 3; int b : 4; unsigned : 2, c : 9; };
        Item twice(Item it) { it.v[1] *= 2; return it; }
        int main(void) {
            Item x = {'a', 1.5, {1, 2, 3}}, y = twice(twice(x)), *p = &y;
            CHECK(x.v[1] * 100 + p->v[1] + twice(x).v[1] * 10);
            struct outer o = {.a = 1, .hi = 2, .item.v[2] = 9};
            CHECK(o.hi * 10 + o.item.v[2] + o.lo);
            o.item = x.tag ? y : x;
            CHECK(o.item.v[1] + sizeof o + offsetof(struct outer, item.v[1]));
            struct flags f = {9, -3, 300};
            f.a += 7; f.b--; f.c++;
            CHECK(f.a + f.b * 10 + f.c * 100);
            CHECK(f.b = 9);
            CHECK(((Item){.v = {4, 5}}).v[1] + (int[]){7, 8}[1]);
        }""",
    "initialisers": r"""
        struct pair { int k, v[2]; const char *name; };
        static struct pair table[] = {1, 2, 3, "one", {4, {5}}, [3] = {.v[1] = 6, .name = "x"}, 7};
        int grid[3][2] = {[1] = 1, 2, 3}, ramp[6] = {[1 ... 3] = 4, 5}, *inside = &ramp[4];
        char words[][4] = {"ab", "cde"}, exact[2] = "hi";
        int *literal = (int[]){3, 4};
        int counter(void) { static int n = 10; return n++; }
        int main(void) {
            CHECK(sizeof table / sizeof *table);
            CHECK(table[0].v[1] + table[1].v[0] * 10 + table[3].v[1] * 100 + table[4].k * 1000);
            CHECK(hash(table[0].name) + hash(table[3].name) + !table[2].name);
            CHECK(grid[0][1] + grid[1][1] * 10 + grid[2][0] * 100);
            CHECK(ramp[0] + ramp[2] + *inside * 10 + literal[1] * 100);
            CHECK(hash(words[1]) + words[0][3] + exact[1]);
            counter();
            CHECK(counter());
            char text[8] = {"a\tb\x7f"}; int one = {1};
            CHECK(hash(text) + text[7] + one + hash(__func__));
        }""",
    "variable lengths": r"""
        int at(int n, int m, const int a[n][m], int i) { m = 0; return a[i][1] + (a + 1)[0][2]; }
        int fixed(int a[][4]) { a++; return sizeof a + sizeof *a + a[0][1]; }
        int main(void) {
            int n = 3, m = 4;
            int a[n][m], (*p)[m] = a;
            typedef double row[m + 1];
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i][j] = 10 * i + j;
            m = 9;
            row b[n][2];
            CHECK(sizeof a + sizeof a[0] + sizeof b + sizeof b[0][0]);
            CHECK(p[2][3] + (*++p)[1]);
            CHECK(at(3, 4, a, 2) + fixed(a));
            CHECK(((int (*)[n])a)[1][0]);
            CHECK(sizeof(float[n][m]) + sizeof(row));
            int (*q)[n][2] = malloc(2 * sizeof *q);
            CHECK((char *)&q[1][1][1] - (char *)q);
        }""",
    "control": r"""
        #define UNTIL(test) for (; !(test);)
        int pick(int k) {
            int r = 0;
            switch (k) {
                case 1: r += 1; case 2: r += 2; break; default: r += 4; case 5 ... 7: r += 8;
            }
            return r;
        }
        int main(void) {
            int i = 0, s = 0;
            CHECK(pick(1) + 10 * pick(2) + 100 * pick(3) + 1000 * pick(6));
            UNTIL(i == 5) i++;
            for (;; i++) if (i > 7) break;
            for (s = 1;;) if (s++ > 2) break;
            for (; s < 9; s += 2) { switch (s) { case 4: continue; } i += s; }
            CHECK(i * 100 + s);
            do { if (i) continue; i = 99; } while (0);
            do { if (--s % 2) continue; i++; } while (s > 3);
            CHECK(i * 100 + s);
            again: s += 3;
            if (s < 20) goto again;
            goto in;
            while (s < 40) { s += 5; in: s++; }
            CHECK(s);
        }""",
    "functions": r"""
        int old(c, f, p) char c; float f; int *p; { return c + f * 2 + *p; }
        static int add(int a, int b) { return a + b; }
        static int fold(int f(int, int), int n) { return n ? (*f)(n, fold(f, n - 1)) : 0; }
        long total(int n, ...) {
            va_list list; va_start(list, n);
            long s = va_arg(list, double);
            while (n--) s += va_arg(list, int);
            va_end(list);
            return s;
        }
        int main(void) {
            int one = 1, (*table[])(int, int) = {0, &add};
            CHECK(old(3, 1.5f, &one));
            CHECK(fold(add, 4) + table[1](20, 30));
            CHECK(total(3, 2.5f, 1, 'a', 100));
            CHECK(later(4) + div(17, 5).rem);
            assert(one == 1);
        }
        later(n) { return n * n; }""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_computes_what_gcc_computes(tmp_path, name):
    agree_with_gcc(tmp_path, PROGRAMS[name])


@pytest.mark.parametrize(
    "body",
    [
        r'char t[4] = "\x80"; CHECK(t[0]);',
        "int k = 0; for (unsigned u = 5; u < 100; u--) k++;\nCHECK(k);",
    ],
)
def test_integers_have_their_representation(tmp_path, body):
    agree_with_gcc(tmp_path, f"int main(void) {{ {body} }}")


def test_an_integer_written_in_parts_is_right_or_assumed(tmp_path):
    body = "union { int u; short h[2]; } o = {0}; o.h[1] = 2; while (o.u-- > 0) sink += 1;"
    skeleton = skeleton_of(tmp_path, f"int main(void) {{ {body} }}")
    tally = count(skeleton).program
    assert "flops" in tally.assumed or tally.flops.sum() == 2 << 16


def test_complex_arithmetic_counts_its_real_operations(tmp_path):
    text = "double complex z[9]; int main(void) { for (int i = 1; i < 9; i++) z[i] += *z * *z; }"
    assert count(skeleton_of(tmp_path, text)).program.flops.sum() == 8 * (6 + 2)
