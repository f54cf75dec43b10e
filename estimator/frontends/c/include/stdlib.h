#pragma once
#include <alloca.h>
#include <sys/types.h>
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *aligned_alloc(size_t, size_t), *valloc(size_t);
int posix_memalign(void **, size_t, size_t);
void exit(int), _Exit(int), abort(void);
int atexit(void (*)(void)), system(const char *);
char *getenv(const char *), *realpath(const char *, char *);
int setenv(const char *, const char *, int), putenv(char *);
int atoi(const char *), abs(int);
long atol(const char *), strtol(const char *, char **, int), labs(long);
long long atoll(const char *), strtoll(const char *, char **, int), llabs(long long);
unsigned long strtoul(const char *, char **, int);
unsigned long long strtoull(const char *, char **, int);
double atof(const char *), strtod(const char *, char **);
float strtof(const char *, char **);
long double strtold(const char *, char **);
div_t div(int, int);
ldiv_t ldiv(long, long);
int rand(void), rand_r(unsigned *);
long random(void), lrand48(void), mrand48(void), nrand48(unsigned short[3]);
double drand48(void), erand48(unsigned short[3]);
void srand(unsigned), srandom(unsigned), srand48(long);
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));
