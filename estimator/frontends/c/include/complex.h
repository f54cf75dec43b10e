#pragma once
#define complex _Complex
#define _Complex_I (1.0iF)
#define I _Complex_I
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))
#define __p3t_complex(T, C, s) \
    C csqrt##s(C), cexp##s(C), clog##s(C), cpow##s(C, C), conj##s(C), cproj##s(C), csin##s(C), \
        ccos##s(C), ctan##s(C), csinh##s(C), ccosh##s(C), ctanh##s(C), casin##s(C), cacos##s(C), \
        catan##s(C), casinh##s(C), cacosh##s(C), catanh##s(C); \
    T cabs##s(C), carg##s(C), creal##s(C), cimag##s(C);
__p3t_complex(float, float _Complex, f)
__p3t_complex(double, double _Complex, )
__p3t_complex(long double, long double _Complex, l)
