/* Reads at random from a table that no cache holds. */
#include <stdlib.h>
int entries = 16000000, count = 300000, *key;
double *table, *found;

void setup(void) {
  table = malloc(entries * sizeof *table);
  key = malloc(count * sizeof *key), found = malloc(count * sizeof *found);
  for (int i = 0; i < entries; i++) table[i] = i;
  for (int i = 0; i < count; i++) key[i] = rand() % entries, found[i] = 1;
}

void kernel(void) {
  for (int i = 0; i < count; i++) found[i] = table[key[i]];
}
