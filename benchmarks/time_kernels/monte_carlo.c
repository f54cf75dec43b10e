/* A chain of integer operations that feeds a sum. */
long draws = 3000000;
unsigned long seed;
double moment;

void setup(void) { seed = 88172645463325252UL; }

void kernel(void) {
  unsigned long state = seed;
  double sum = 0;
  for (long i = 0; i < draws; i++) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    double x = (long)(state >> 11) * 0x1p-53;
    sum += x * x;
  }
  moment = sum / draws;
}
