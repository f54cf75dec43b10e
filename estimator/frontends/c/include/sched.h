#pragma once
#include <time.h>
typedef struct { unsigned long bits[16]; } cpu_set_t;
#define CPU_SETSIZE 1024
#define SCHED_OTHER 0
#define SCHED_FIFO 1
struct sched_param { int sched_priority; };
int sched_yield(void), sched_getcpu(void);
