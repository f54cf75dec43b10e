/* The game of life on integers, with two boards that are swapped. */
#include <stdlib.h>
int n = 300, *board, *next;

void setup(void) {
  board = malloc(n * n * sizeof *board), next = malloc(n * n * sizeof *next);
  for (int i = 0; i < n * n; i++) board[i] = next[i] = rand() % 2;
}

static void generation(int side, const int *old, int *new) {
  for (int i = 1; i < side - 1; i++)
    for (int j = 1; j < side - 1; j++) {
      const int *at = old + i * side + j;
      int around = at[-side - 1] + at[-side] + at[-side + 1] + at[-1] + at[1] + at[side - 1] +
                   at[side] + at[side + 1];
      new[i * side + j] = (around | at[0]) == 3;
    }
}

void kernel(void) {
  for (int step = 0; step < 30; step++) {
    int *old = board;
    generation(n, old, next);
    board = next, next = old;
  }
}
