#pragma once
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
typedef float float_t;
typedef double double_t;
#define __p3t_maths(T, s) \
    T sqrt##s(T), cbrt##s(T), exp##s(T), exp2##s(T), expm1##s(T), log##s(T), log2##s(T), \
        log10##s(T), log1p##s(T), logb##s(T), sin##s(T), cos##s(T), tan##s(T), asin##s(T), \
        acos##s(T), atan##s(T), sinh##s(T), cosh##s(T), tanh##s(T), asinh##s(T), acosh##s(T), \
        atanh##s(T), erf##s(T), erfc##s(T), tgamma##s(T), lgamma##s(T), fabs##s(T), floor##s(T), \
        ceil##s(T), round##s(T), trunc##s(T), rint##s(T), nearbyint##s(T), pow##s(T, T), \
        atan2##s(T, T), hypot##s(T, T), fmod##s(T, T), fmin##s(T, T), fmax##s(T, T), \
        fdim##s(T, T), copysign##s(T, T), remainder##s(T, T), nextafter##s(T, T), \
        fma##s(T, T, T), ldexp##s(T, int), scalbn##s(T, int), frexp##s(T, int *), modf##s(T, T *); \
    long lround##s(T), lrint##s(T); \
    long long llround##s(T), llrint##s(T); \
    int ilogb##s(T);
__p3t_maths(float, f)
__p3t_maths(double, )
__p3t_maths(long double, l)
