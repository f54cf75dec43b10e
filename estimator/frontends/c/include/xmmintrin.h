#pragma once
#include <mm_malloc.h>
