/* Multiplies a vector by a matrix's transpose, down the columns: `p3t estimate` has advice. */
#define N 400

double a[N][N], x[N], y[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i] += a[j][i] * x[j];
    return 0;
}
