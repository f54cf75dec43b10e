/* Cholesky factorisation of an N x N matrix, in place.  Try: p3t estimate cholesky.c --symbol N */
#include <math.h>
#include <stdio.h>

#define N 200

static double a[N][N];

static void factorise(void)
{
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                a[i][j] -= a[i][k] * a[j][k];
            a[i][j] /= a[j][j];
        }
        for (int k = 0; k < i; k++)
            a[i][i] -= a[i][k] * a[i][k];
        a[i][i] = sqrt(a[i][i]);
    }
}

int main(void)
{
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < i; j++)
            a[i][j] = 1.0;
        a[i][i] = N;
    }
    factorise();
    printf("last pivot %g\n", a[N - 1][N - 1]);
    return 0;
}
