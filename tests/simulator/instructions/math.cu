// The math library, whose routines use calls, local arrays, carry chains and directed rounding.
// run: single_precision 1 32
// run: double_precision 1 32
template <typename T> __device__ void check_all(T x, T tolerance) {
#define NEAR(value, answer) assert(fabs((value) - (T)(answer)) <= tolerance * fabs((T)(answer)))
    NEAR(exp(x), 12.182493960703473);
    NEAR(expm1(x), 11.182493960703473);
    NEAR(log(x), 0.9162907318741551);
    NEAR(log2(x), 1.3219280948873624);
    NEAR(log1p(x), 1.252762968495368);
    NEAR(pow(x, x), 9.882117688026186);
    NEAR(sin(x), 0.5984721441039565);
    NEAR(cos(x), -0.8011436155469337);
    NEAR(tan(x), -0.7470222972386603);
    NEAR(sin(x * (T)0x1p100), -0.4728049795046795);
    NEAR(atan2(x, -x - 1), 2.5213431676069717);
    NEAR(asin(1 / x), 0.41151684606748806);
    NEAR(tanh(x), 0.9866142981514303);
    NEAR(acosh(x), 1.566799236972411);
    NEAR(cbrt(x), 1.3572088082974532);
    NEAR(rsqrt(x), 0.6324555320336759);
    NEAR(hypot(x, (T)6), 6.5);
    NEAR(erf(x), 0.999593047982555);
    NEAR(erfc(x), 0.0004069520174449589);
    NEAR(tgamma(x), 1.329340388179137);
    NEAR(lgamma(x), 0.2846828704729192);
    assert(fmod(x * 1001, (T)7) == (T)3.5 && round(x) == 3 && rint(x) == 2 && ldexp(x, 3) == 20);
}

KERNEL(single_precision) { check_all<float>(counting[5] / 2.0f, 1e-6f); }
KERNEL(double_precision) { check_all<double>(counting[5] / 2.0, 2e-15); }
