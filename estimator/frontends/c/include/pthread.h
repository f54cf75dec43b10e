#pragma once
#include <sched.h>
typedef unsigned long pthread_t;
typedef struct { long state[7]; } pthread_attr_t, pthread_mutex_t, pthread_mutexattr_t,
    pthread_cond_t, pthread_barrier_t;
#define PTHREAD_MUTEX_INITIALIZER {{0}}
#define PTHREAD_COND_INITIALIZER {{0}}
#define PTHREAD_CREATE_JOINABLE 0
int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int pthread_join(pthread_t, void **);
pthread_t pthread_self(void);
