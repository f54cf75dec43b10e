#pragma once
#include <complex.h>
#include <math.h>
#define __p3t_real(f, x) _Generic((x), float: f##f, long double: f##l, default: f)
#define __p3t_either(f, c, x) \
    _Generic((x), float: f##f, long double: f##l, default: f, float _Complex: c##f, \
             double _Complex: c, long double _Complex: c##l)
#define fabs(x) __p3t_either(fabs, cabs, x)(x)
#define pow(x, y) __p3t_either(pow, cpow, (__typeof__((x) + (y)))0)(x, y)
#define sqrt(x) __p3t_either(sqrt, csqrt, x)(x)
#define exp(x) __p3t_either(exp, cexp, x)(x)
#define log(x) __p3t_either(log, clog, x)(x)
#define sin(x) __p3t_either(sin, csin, x)(x)
#define cos(x) __p3t_either(cos, ccos, x)(x)
#define tan(x) __p3t_either(tan, ctan, x)(x)
#define sinh(x) __p3t_either(sinh, csinh, x)(x)
#define cosh(x) __p3t_either(cosh, ccosh, x)(x)
#define tanh(x) __p3t_either(tanh, ctanh, x)(x)
#define floor(x) __p3t_real(floor, x)(x)
#define ceil(x) __p3t_real(ceil, x)(x)
#define round(x) __p3t_real(round, x)(x)
