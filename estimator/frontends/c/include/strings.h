#pragma once
#include <stddef.h>
int strcasecmp(const char *, const char *), strncasecmp(const char *, const char *, size_t);
void bzero(void *, size_t), bcopy(const void *, void *, size_t);
