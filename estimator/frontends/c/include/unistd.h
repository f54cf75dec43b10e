#pragma once
#include <sys/types.h>
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _SC_CLK_TCK 2
#define _SC_PAGESIZE 30
#define _SC_PAGE_SIZE 30
#define _SC_NPROCESSORS_CONF 83
#define _SC_NPROCESSORS_ONLN 84
#define _SC_PHYS_PAGES 85
#define _POSIX_VERSION 200809L
#define _POSIX_TIMERS 200809L
extern char *optarg;
extern int optind, opterr, optopt;
int getopt(int, char *const[], const char *);
int access(const char *, int), unlink(const char *), chdir(const char *), close(int), isatty(int);
ssize_t read(int, void *, size_t), write(int, const void *, size_t);
off_t lseek(int, off_t, int);
unsigned sleep(unsigned);
int usleep(useconds_t), gethostname(char *, size_t), getpagesize(void);
pid_t getpid(void), getppid(void), fork(void);
long sysconf(int);
char *getcwd(char *, size_t);
void _exit(int);
