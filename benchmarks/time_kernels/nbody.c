/* All pairs of particles: a square root and a division each. */
#include <math.h>
enum { N = 1100 };
struct { double x, y, z, mass, ax, ay, az; } body[N];

void setup(void) {
  for (int i = 0; i < N; i++) body[i].x = i, body[i].y = i % 31, body[i].z = i % 7, body[i].mass = 2;
}

void kernel(void) {
  for (int i = 0; i < N; i++) {
    double ax = 0, ay = 0, az = 0;
    for (int j = 0; j < N; j++) {
      double dx = body[j].x - body[i].x, dy = body[j].y - body[i].y, dz = body[j].z - body[i].z;
      double squared = dx * dx + dy * dy + dz * dz + 0.01;
      double pull = body[j].mass / (squared * sqrt(squared));
      ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    body[i].ax = ax, body[i].ay = ay, body[i].az = az;
  }
}
