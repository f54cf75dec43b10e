#pragma once
/* The caller packs the extra arguments into slots of 16 bytes: see calls.py. */
typedef char *va_list;
char *__p3t_extra_arguments(void);
#define __p3t_slot(type) ((sizeof(type) + 15) / 16 * 16)
#define va_start(list, ...) ((void)((list) = __p3t_extra_arguments()))
#define va_arg(list, type) (*(__typeof__(type) *)(((list) += __p3t_slot(type)) - __p3t_slot(type)))
#define va_copy(to, from) ((void)((to) = (from)))
#define va_end(list) ((void)0)
