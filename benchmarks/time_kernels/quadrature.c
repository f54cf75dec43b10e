/* The midpoint rule, with no arrays. */
int steps = 4000000;
double area;

static double curve(double x) { return 4 / (1 + x * x); }

void setup(void) { area = 0; }

void kernel(void) {
  double width = 1.0 / steps, sum = 0;
  for (int i = 0; i < steps; i++) sum += curve((i + 0.5) * width);
  area = sum * width;
}
