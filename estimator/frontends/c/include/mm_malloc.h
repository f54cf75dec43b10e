#pragma once
#include <stdlib.h>
void *_mm_malloc(size_t, size_t), _mm_free(void *);
