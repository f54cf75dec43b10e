/* Loop nests of many kinds, for comparing predicted cache misses with cachegrind's.
   Build with -DKERNEL=name -DN=size. */
#include <stdlib.h>

#define FOR(i, n) for (int i = 0; i < (n); i++)
#define INNER(i, n) for (int i = 1; i < (n) - 1; i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define KEEP __attribute__((noinline))
#define VECTOR(a, n) double *a = paged(sizeof(double) * (n))
#define MATRIX(a, rows, width) double (*a)[width] = paged(sizeof(double) * (rows) * (width))
#define CUBE(a) double (*a)[N][N] = paged(sizeof(double) * N * N * N)

void *volatile kept;
volatile double result;

KEEP void *paged(size_t bytes) { return kept = aligned_alloc(4096, (bytes + 4095) / 4096 * 4096); }
KEEP void *plain(size_t bytes) { return kept = calloc(bytes, 1); }

void triad(void) {
    VECTOR(a, N); VECTOR(b, N); VECTOR(c, N);
    FOR(t, 40) FOR(i, N) a[i] = b[i] + 3 * c[i];
}

void strides(void) {
    VECTOR(a, N);
    FOR(t, 5) {
        for (int i = 0; i < N; i += 3) a[i] += 1;
        for (int i = 0; i < N; i += 16) a[i] += 1;
        for (int i = N - 1; i >= 0; i -= 37) a[i] += 1;
        FOR(r, 20) for (int i = 0; i < N; i += 512) a[i] += 1;
    }
}

void there_and_back(void) {
    VECTOR(a, N); VECTOR(b, N);
    FOR(t, 30) {
        for (int i = 1; i < N; i++) a[i] -= b[i] * a[i - 1];
        for (int i = N - 2; i >= 0; i--) a[i] -= b[i] * a[i + 1];
    }
}

struct particle { double x[3], v[3], force[3], mass, charge; int cell; char tag[60]; };

void fields(void) {
    struct particle *p = paged(sizeof *p * N);
    FOR(t, 20) {
        FOR(i, N) FOR(d, 3) p[i].x[d] += p[i].v[d];
        FOR(i, N) p[i].charge *= p[i].mass;
    }
}

struct body { double x, y, z, mass, unused[8], ax, ay, az, spare; };

void pairs(void) {
    struct body *b = paged(sizeof *b * N);
    FOR(i, N) FOR(j, i) {
        double pull = b[j].mass * (b[i].x - b[j].x + b[i].y - b[j].y);
        b[i].ax += pull;
        b[j].ax -= pull;
    }
}

void many_streams(void) {
    MATRIX(f, 12, N);
    FOR(t, 10) FOR(i, N)
        f[11][i] = f[0][i] + f[1][i] + f[2][i] + f[3][i] + f[4][i] + f[5][i] + f[6][i] + f[7][i]
                 + f[8][i] + f[9][i] + f[10][i];
}

void transpose(void) {
    MATRIX(a, N, N); MATRIX(b, N, N);
    FOR(t, 2) FOR(i, N) FOR(j, N) b[j][i] = a[i][j];
}

void symmetrise(void) {
    MATRIX(a, N, N);
    FOR(i, N) FOR(j, i) a[i][j] = a[j][i] = (a[i][j] + a[j][i]) / 2;
}

void tiled_transpose(void) {
    MATRIX(a, N, N); MATRIX(b, N, N);
    for (int ii = 0; ii < N; ii += 32) for (int jj = 0; jj < N; jj += 32)
        for (int i = ii; i < MIN(ii + 32, N); i++) for (int j = jj; j < MIN(jj + 32, N); j++)
            b[j][i] = a[i][j];
}

void product_ijk(void) {
    MATRIX(a, N, N); MATRIX(b, N, N); MATRIX(c, N, N);
    FOR(i, N) FOR(j, N) {
        double sum = 0;
        FOR(k, N) sum += a[i][k] * b[k][j];
        c[i][j] = sum;
    }
}

void product_kij(void) {
    MATRIX(a, N, N); MATRIX(b, N, N); MATRIX(c, N, N);
    FOR(k, N) FOR(i, N) FOR(j, N) c[i][j] += a[i][k] * b[k][j];
}

void tiled_product(void) {
    MATRIX(a, N, N); MATRIX(b, N, N); MATRIX(c, N, N);
    for (int ii = 0; ii < N; ii += 32) for (int kk = 0; kk < N; kk += 32)
        for (int jj = 0; jj < N; jj += 32)
            for (int i = ii; i < MIN(ii + 32, N); i++) for (int k = kk; k < MIN(kk + 32, N); k++)
                for (int j = jj; j < MIN(jj + 32, N); j++) c[i][j] += a[i][k] * b[k][j];
}

void elimination(void) {
    MATRIX(a, N, N);
    FOR(k, N) for (int i = k + 1; i < N; i++) {
        double factor = a[i][k] * a[k][k];
        for (int j = k + 1; j < N; j++) a[i][j] -= factor * a[k][j];
    }
}

void back_substitution(void) {
    MATRIX(u, N, N); VECTOR(x, N);
    for (int j = N - 1; j >= 0; j--) {
        x[j] *= u[j][j];
        FOR(i, j) x[i] -= u[i][j] * x[j];
    }
}

void packed_triangle(void) {
    VECTOR(a, N * (N + 1) / 2); VECTOR(x, N); VECTOR(y, N);
    FOR(t, 8) FOR(i, N) FOR(j, i + 1) y[i] += a[i * (i + 1) / 2 + j] * x[j];
}

void swapped_buffers(void) {
    double *old = plain(sizeof(double) * N * N), *new = plain(sizeof(double) * N * N);
    FOR(t, 20) {
        INNER(i, N) INNER(j, N)
            new[i * N + j] = old[(i - 1) * N + j] + old[(i + 1) * N + j] + old[i * N + j - 1]
                           + old[i * N + j + 1];
        double *other = old;
        old = new;
        new = other;
    }
}

void red_black(void) {
    MATRIX(u, N, N); MATRIX(f, N, N);
    FOR(t, 6) FOR(colour, 2) INNER(i, N) for (int j = 1 + (i + colour) % 2; j < N - 1; j += 2)
        u[i][j] = f[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1];
}

void wide_star(void) {
    CUBE(u); CUBE(v);
    FOR(t, 2) for (int k = 2; k < N - 2; k++) for (int j = 2; j < N - 2; j++)
        for (int i = 2; i < N - 2; i++)
            v[k][j][i] += u[k][j][i - 2] + u[k][j][i + 2] + u[k][j - 2][i] + u[k][j - 1][i]
                        + u[k][j + 1][i] + u[k][j + 2][i] + u[k - 2][j][i] + u[k - 1][j][i]
                        + u[k + 1][j][i] + u[k + 2][j][i];
}

void permuted_axes(void) {
    CUBE(a); CUBE(b);
    FOR(i, N) FOR(j, N) FOR(k, N) b[k][i][j] = a[i][j][k];
    FOR(i, N) FOR(j, N) FOR(k, N) a[j][k][i] = b[i][j][k];
}

void convolution(void) {
    float (*in)[N] = plain(sizeof(float) * N * N), (*out)[N] = plain(sizeof(float) * N * N);
    float (*w)[9] = plain(sizeof(float) * 81);
    FOR(i, N - 8) FOR(j, N - 8) {
        float sum = 0;
        FOR(p, 9) FOR(q, 9) sum += w[p][q] * in[i + p][j + q];
        out[i][j] = sum;
    }
}

void diagonals(void) {
    MATRIX(a, N, N);
    for (int d = 2; d <= 2 * N - 2; d++)
        for (int i = d < N ? 1 : d - N + 1; i < MIN(d, N); i++)
            a[i][d - i] = a[i - 1][d - i] + a[i][d - i - 1];
}

void butterflies(void) {
    VECTOR(re, N); VECTOR(im, N);
    for (int half = 1; 2 * half <= N; half *= 2)
        for (int first = 0; first + 2 * half <= N; first += 2 * half) FOR(k, half) {
            double x = re[first + k + half], y = im[first + k + half];
            re[first + k + half] = re[first + k] - x;
            im[first + k + half] = im[first + k] - y;
            re[first + k] += x;
            im[first + k] += y;
        }
}

void periodic(void) {
    MATRIX(a, N, N); MATRIX(b, N, N);
    FOR(t, 4) {
        FOR(i, N) FOR(j, N) b[i][j] = a[(i + 1) % N][j] + a[(i + N - 1) % N][j] + a[i][(j + 1) % N];
        FOR(i, N) FOR(j, N) a[i][j] = b[i][j];
    }
}

void restriction(void) {
    MATRIX(fine, N, N); MATRIX(coarse, N / 2 + 1, N / 2 + 1);
    FOR(t, 6) {
        INNER(i, N / 2) INNER(j, N / 2)
            coarse[i][j] = fine[2 * i][2 * j] + fine[2 * i - 1][2 * j] + fine[2 * i + 1][2 * j];
        FOR(i, N) FOR(j, N) fine[i][j] += coarse[i / 2][j / 2];
    }
}

void banded(void) {
    MATRIX(band, N, 21); VECTOR(x, N); VECTOR(y, N);
    FOR(t, 12) FOR(i, N) for (int j = i < 10 ? 0 : i - 10; j < MIN(i + 11, N); j++)
        y[i] += band[i][j - i + 10] * x[j];
}

void rows_by_pointer(void) {
    double **a = plain(sizeof *a * N);
    FOR(i, N) a[i] = plain(sizeof(double) * N);
    double sum = 0;
    FOR(t, 3) FOR(j, N) FOR(i, N) sum += a[i][j];
    result = sum;
}

void edges(void) {
    MATRIX(a, N, N); VECTOR(buffer, N);
    FOR(t, 200) {
        FOR(i, N) buffer[i] = a[i][1];
        FOR(i, N) a[i][N - 1] = buffer[i];
        FOR(j, N) a[0][j] = a[N - 2][j];
    }
}

void edit_distance(void) {
    int (*d)[N] = plain(sizeof(int) * N * N);
    char *s = plain(N), *t = plain(N);
    for (int j = 1; j < N; j++) for (int i = 1; i < N; i++)
        d[i][j] = d[i - 1][j] + d[i][j - 1] - d[i - 1][j - 1] + s[i] * t[j];
}

int main(void) {
    void (*volatile kernel)(void) = KERNEL;
    kernel();
}
