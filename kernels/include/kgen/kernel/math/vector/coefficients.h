/* Printed by kernels/math/fit_coefficients.py, through clang-format. An error is relative to the
 * function that the fit serves. */
#if KG_PICK(1, 0)
/* For f32: 2 / pi and 2^54 * 2 / pi modulo 4, in three parts. The first has 29 bits. */
#define KG_QUARTER_TURNS_0(far) ((far) ? 0x1.4a7f09dp+0 : 0x1.45f306ep-1)
#define KG_QUARTER_TURNS_1(far) ((far) ? 0x1.7d1f534ddc0dbp-30 : -0x1.b1bbead603d8bp-32)
#define KG_QUARTER_TURNS_2(far) ((far) ? 0x1.8a5664f10e41p-84 : 0x1.f47d4d377036ep-86)

/* For f64: row r is 2^(32 r) * 2 / pi modulo 2, in four parts. */
/* clang-format off */
KG_TABLE double kg_quarter_turns[31 * 4] KG_UNUSED = {
    0x1.45f306dc9c883p-1, -0x1.6b01ec5417056p-55, -0x1.6447e493ad4cep-109, 0x1.e21c820ff28b2p-163,
    0x1.391054a7f09d6p-2, -0x1.70565911f924fp-59, 0x1.2b3278872084p-113, -0x1.ae9c5421443aap-168,
    -0x1.ec54170565912p-7, 0x1.b6c52b3278872p-65, 0x1.07f9458eaf7afp-122, -0x1.d4f246dc8e2dfp-179,
    -0x1.596447e493ad5p-5, 0x1.93c439041fe51p-60, 0x1.8eaf7aef1586ep-114, -0x1.b7238b7b645a4p-169,
    0x1.b6c52b3278872p-1, 0x1.07f9458eaf7afp-58, -0x1.d4f246dc8e2dfp-115, 0x1.374b801924bbbp-170,
    -0x1.8778df7c035d4p-1, 0x1.d5ef5de2b0db9p-55, 0x1.1b8e909374b8p-110, 0x1.924bba8274648p-166,
    -0x1.ae9c5421443aap-8, 0x1.b7246e3a424ddp-64, 0x1.700324977504fp-119, -0x1.cdbc603c429c7p-173,
    -0x1.0a21d4f246dc9p-3, 0x1.d2126e9700325p-59, -0x1.a22bec5cdbc6p-113, -0x1.e214e34ed658cp-168,
    -0x1.236e4716f6c8bp-2, -0x1.1ff9b6d115f63p-56, 0x1.921cfe1deb1cbp-112, 0x1.29a73ee88235fp-168,
    0x1.09374b801924cp-2, -0x1.15f62e6de301ep-56, -0x1.0a71a76b2c609p-111, 0x1.1046bea5d7689p-165,
    0x1.924bba8274648p-6, 0x1.cfe1deb1cb12ap-60, -0x1.63045df7282b4p-114, -0x1.44bb7b16638fep-168,
    0x1.3a32439fc3bd6p-5, 0x1.cb129a73ee882p-60, 0x1.afa975da24275p-115, -0x1.8e3f652e8207p-170,
    0x1.fc3bd63962535p-1, -0x1.822efb9415a29p-57, 0x1.a24274ce38136p-111, -0x1.741037d8cdc54p-165,
    0x1.62534e7dd1047p-1, -0x1.0568a25dbd8b3p-55, -0x1.c7eca5d040df6p-111, -0x1.9b8a719f2b318p-166,
    0x1.d1046bea5d769p-1, -0x1.bd8b31c7eca5dp-55, -0x1.037d8cdc538dp-113, 0x1.a99cfa4e422fcp-167,
    -0x1.a28976f62cc72p-1, 0x1.35a2fbf209cc9p-59, -0x1.4e33e566305b2p-115, 0x1.08bf177bf2507p-169,
    0x1.d338e04d68bfp-1, -0x1.bec66e29c67cbp-56, 0x1.9cfa4e422fc5ep-111, -0x1.036be27003b4p-167,
    0x1.68befc827323bp-1, -0x1.c67cacc60b638p-56, 0x1.17e2ef7e4a0ecp-110, 0x1.ff897ffde0598p-164,
    -0x1.8cdc538cf9599p-1, 0x1.f49c845f8bbep-56, -0x1.b5f13801da001p-110, 0x1.e05980fef2f12p-164,
    -0x1.f2b3182d8dee8p-2, -0x1.d1081b5f13802p-58, 0x1.2fffbc0b301fep-113, -0x1.a1dce94beb25cp-169,
    0x1.3908bf177bf25p-1, 0x1.d8ffc4bffef03p-59, -0x1.9fc04343b9d29p-114, -0x1.f592e092c9813p-168,
    -0x1.081b5f13801dap-2, -0x1.0fd33f8086877p-67, -0x1.d297d64b824b2p-122, -0x1.8130d834f648bp-176,
    -0x1.c00ed00043f4dp-1, 0x1.fde5e2316b415p-61, -0x1.2e092c98130d8p-116, -0x1.a7b24585ce04dp-171,
    -0x1.0fd33f8086877p-3, -0x1.d297d64b824b2p-58, -0x1.8130d834f648bp-112, -0x1.738132c3402bap-169,
    -0x1.0d0ee74a5f593p-4, 0x1.f6d367ecf27cbp-60, 0x1.36e9e8c7ecd3dp-117, -0x1.00ae9456c229cp-171,
    -0x1.4beb25c12593p-1, -0x1.30d834f648b0cp-56, 0x1.8fd9a797fa8b6p-110, -0x1.5b08a7028341dp-165,
    -0x1.25930261b069fp-1, 0x1.b74f463f669e6p-56, -0x1.5d28ad8453814p-116, -0x1.a0e84c2f8c608p-172,
    -0x1.b069ec9161738p-1, -0x1.32c3402ba515bp-57, -0x1.14e050683a131p-114, 0x1.0739f78a5292fp-168,
    -0x1.61738132c3403p-1, 0x1.16ba93dd63f5fp-55, 0x1.7c5ecf41ce7dep-110, 0x1.4a525d4d7f6bfp-165,
    0x1.3cbfd45aea4f7p-1, 0x1.63f5f2f8bd9e8p-55, 0x1.ce7de294a4baap-110, -0x1.404a04ee072a3p-164,
    -0x1.15b08a7028342p-1, 0x1.7b3d0739f78a5p-56, 0x1.497535fdafd89p-111, -0x1.ca8bdea7f33eep-170,
};
/* clang-format on */

/* (e^x - 1 - x) / x^2. Error 2^-26.1. */
KG_INLINE float kg_fit_exp_f32(float x) {
    float sum = 0x1.6b6536p-10F;
    sum = kg_fma_f32(sum, x, 0x1.1228ccp-7F);
    sum = kg_fma_f32(sum, x, 0x1.555722p-5F);
    sum = kg_fma_f32(sum, x, 0x1.5554aep-3F);
    sum = kg_fma_f32(sum, x, 0x1.fffffep-2F);
    return sum;
}

/* (2 atanh s - 2s) / s^3, x = s^2. Error 2^-30.2. */
KG_INLINE float kg_fit_log_f32(float x) {
    float sum = 0x1.31e096p-2F;
    sum = kg_fma_f32(sum, x, 0x1.995ed6p-2F);
    sum = kg_fma_f32(sum, x, 0x1.55557ap-1F);
    return sum;
}

/* (2 atanh s - 2s - 2s^3 / 3) / s^5, x = s^2. Error 2^-36.7. */
KG_INLINE float kg_fit_long_log_f32(float x) {
    float sum = 0x1.dfbd18p-3F;
    sum = kg_fma_f32(sum, x, 0x1.2451d4p-2F);
    sum = kg_fma_f32(sum, x, 0x1.999a02p-2F);
    return sum;
}

/* cbrt(1 + x). Error 2^-10.5. */
KG_INLINE float kg_fit_cbrt_f32(float x) {
    float sum = -0x1.b36514p-4F;
    sum = kg_fma_f32(sum, x, 0x1.5ab67p-2F);
    sum = kg_fma_f32(sum, x, 0x1.ffe862p-1F);
    return sum;
}

/* (sin r - r) / r^3, x = r^2. Error 2^-28.0. */
KG_INLINE float kg_fit_sin_f32(float x) {
    float sum = -0x1.9956acp-13F;
    sum = kg_fma_f32(sum, x, 0x1.11077ep-7F);
    sum = kg_fma_f32(sum, x, -0x1.555546p-3F);
    return sum;
}

/* (cos r - 1 + r^2 / 2) / r^4, x = r^2. Error 2^-33.1. */
KG_INLINE float kg_fit_cos_f32(float x) {
    float sum = 0x1.99eaccp-16F;
    sum = kg_fma_f32(sum, x, -0x1.6c0c2ep-10F);
    sum = kg_fma_f32(sum, x, 0x1.55554ap-5F);
    return sum;
}

/* (asin s - s) / s^3, x = s^2. Error 2^-27.5. */
KG_INLINE float kg_fit_asin_f32(float x) {
    float sum = 0x1.59652cp-5F;
    sum = kg_fma_f32(sum, x, 0x1.8c2538p-6F);
    sum = kg_fma_f32(sum, x, 0x1.74808cp-5F);
    sum = kg_fma_f32(sum, x, 0x1.3301acp-4F);
    sum = kg_fma_f32(sum, x, 0x1.5555cap-3F);
    return sum;
}

/* (atan t - t) / t^3, x = t^2. Error 2^-25.7. */
KG_INLINE float kg_fit_atan_f32(float x) {
    float square = x * x;
    float odd = 0x1.7bafep-9F;
    odd = kg_fma_f32(odd, square, 0x1.60b174p-5F);
    odd = kg_fma_f32(odd, square, 0x1.b49da6p-4F);
    odd = kg_fma_f32(odd, square, 0x1.9977dep-3F);
    float even = -0x1.0a9736p-6F;
    even = kg_fma_f32(even, square, -0x1.34c87p-4F);
    even = kg_fma_f32(even, square, -0x1.23022cp-3F);
    return kg_fma_f32(kg_fma_f32(even, x, odd), x, -0x1.5554d6p-2F);
}

/* erf(a) / a - 1, x = a^2. Error 2^-29.5. */
KG_INLINE float kg_fit_erf_f32(float x) {
    float square = x * x;
    float odd = -0x1.a5099ep-11F;
    odd = kg_fma_f32(odd, square, -0x1.b7fe8ep-6F);
    odd = kg_fma_f32(odd, square, -0x1.81274p-2F);
    float even = 0x1.4c2f4cp-14F;
    even = kg_fma_f32(even, square, 0x1.542deep-8F);
    even = kg_fma_f32(even, square, 0x1.ce2d5p-4F);
    return kg_fma_f32(kg_fma_f32(even, x, odd), x, 0x1.06eba8p-3F);
}

/* log erfc(1 + x). Error 2^-25.8. */
KG_INLINE float kg_fit_log_erfc_f32(float x) {
    float sum = -0x1.302bdcp-10F;
    sum = kg_fma_f32(sum, x, 0x1.28a81cp-7F);
    sum = kg_fma_f32(sum, x, -0x1.504adep-5F);
    sum = kg_fma_f32(sum, x, -0x1.afba3p-1F);
    sum = kg_fma_f32(sum, x, -0x1.51c97p+1F);
    sum = kg_fma_f32(sum, x, -0x1.d97fcp+0F);
    return sum;
}

/* (1 + 2a) e^(a^2) erfc(a) - 1, x = (a - 2) / (a + 2). Error 2^-25.5. */
KG_INLINE float kg_fit_erfc_f32(float x) {
    float square = x * x;
    float odd = -0x1.a8b268p-12F;
    odd = kg_fma_f32(odd, square, 0x1.597d64p-10F);
    odd = kg_fma_f32(odd, square, -0x1.082a2p-7F);
    odd = kg_fma_f32(odd, square, 0x1.4ffc7p-3F);
    odd = kg_fma_f32(odd, square, -0x1.7bf61cp-4F);
    float even = -0x1.4391ep-10F;
    even = kg_fma_f32(even, square, 0x1.1af6a6p-7F);
    even = kg_fma_f32(even, square, -0x1.bc0c2cp-5F);
    even = kg_fma_f32(even, square, -0x1.54084ep-3F);
    return kg_fma_f32(kg_fma_f32(even, x, odd), x, 0x1.1ba03ap-2F);
}

#else
/* (e^x - 1 - x) / x^2. Error 2^-55.5. */
KG_INLINE double kg_fit_exp_f64(double x) {
    double square = x * x;
    double odd = 0x1.ae7a920f7f552p-26;
    odd = kg_fma_f64(odd, square, 0x1.71de7e5fa6ee8p-19);
    odd = kg_fma_f64(odd, square, 0x1.a01a017988a92p-13);
    odd = kg_fma_f64(odd, square, 0x1.1111111118208p-7);
    odd = kg_fma_f64(odd, square, 0x1.555555555553dp-3);
    double even = 0x1.28a2943c2758ap-22;
    even = kg_fma_f64(even, square, 0x1.a019a69f07bbcp-16);
    even = kg_fma_f64(even, square, 0x1.6c16c17f2f021p-10);
    even = kg_fma_f64(even, square, 0x1.555555555210fp-5);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.0000000000005p-1);
}

/* (2 atanh s - 2s) / s^3, x = s^2. Error 2^-59.4. */
KG_INLINE double kg_fit_log_f64(double x) {
    double square = x * x;
    double odd = 0x1.39a0c13b0a576p-3;
    odd = kg_fma_f64(odd, square, 0x1.c71c51d110e79p-3);
    odd = kg_fma_f64(odd, square, 0x1.999999997f704p-2);
    double even = 0x1.2f0e9f9a4661ep-3;
    even = kg_fma_f64(even, square, 0x1.7466495bb3f12p-3);
    even = kg_fma_f64(even, square, 0x1.2492494240384p-2);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.5555555555594p-1);
}

/* (2 atanh s - 2s - 2s^3 / 3) / s^5, x = s^2. Error 2^-66.2. */
KG_INLINE double kg_fit_long_log_f64(double x) {
    double square = x * x;
    double odd = 0x1.0f7d00c562fb4p-3;
    odd = kg_fma_f64(odd, square, 0x1.745ce910ca9cbp-3);
    odd = kg_fma_f64(odd, square, 0x1.2492492455a66p-2);
    double even = 0x1.0e5bdf22d7e8p-3;
    even = kg_fma_f64(even, square, 0x1.3b1f0ea55ec38p-3);
    even = kg_fma_f64(even, square, 0x1.c71c723013e35p-3);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.9999999999b46p-2);
}

/* cbrt(1 + x). Error 2^-22.3. */
KG_INLINE double kg_fit_cbrt_f64(double x) {
    double square = x * x;
    double odd = 0x1.10f6b4f501991p-5;
    odd = kg_fma_f64(odd, square, 0x1.f872682a19419p-5);
    odd = kg_fma_f64(odd, square, 0x1.5555dbdcb929bp-2);
    double even = -0x1.4749e8907d801p-6;
    even = kg_fma_f64(even, square, -0x1.57054122ed453p-5);
    even = kg_fma_f64(even, square, -0x1.c6fff679157e4p-4);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.fffffb5cd9bf9p-1);
}

/* (sin r - r) / r^3, x = r^2. Error 2^-57.9. */
KG_INLINE double kg_fit_sin_f64(double x) {
    double sum = 0x1.5d8f9380c52e9p-33;
    sum = kg_fma_f64(sum, x, -0x1.ae5e590de3487p-26);
    sum = kg_fma_f64(sum, x, 0x1.71de356491acbp-19);
    sum = kg_fma_f64(sum, x, -0x1.a01a019bf7b7ap-13);
    sum = kg_fma_f64(sum, x, 0x1.111111110f77cp-7);
    sum = kg_fma_f64(sum, x, -0x1.5555555555548p-3);
    return sum;
}

/* (cos r - 1 + r^2 / 2) / r^4, x = r^2. Error 2^-64.1. */
KG_INLINE double kg_fit_cos_f64(double x) {
    double sum = -0x1.8fa97fffb3dcap-37;
    sum = kg_fma_f64(sum, x, 0x1.1ee9e13bdbf9ap-29);
    sum = kg_fma_f64(sum, x, -0x1.27e4f7f8c01f8p-22);
    sum = kg_fma_f64(sum, x, 0x1.a01a019c974b8p-16);
    sum = kg_fma_f64(sum, x, -0x1.6c16c16c1504ap-10);
    sum = kg_fma_f64(sum, x, 0x1.555555555554bp-5);
    return sum;
}

/* (asin s - s) / s^3, x = s^2. Error 2^-55.8. */
KG_INLINE double kg_fit_asin_f64(double x) {
    double square = x * x;
    double odd = 0x1.04fbc67cdbda1p-5;
    odd = kg_fma_f64(odd, square, 0x1.3f20bef217577p-6);
    odd = kg_fma_f64(odd, square, 0x1.8e9fc26940bb2p-7);
    odd = kg_fma_f64(odd, square, 0x1.1c6ba0146a008p-6);
    odd = kg_fma_f64(odd, square, 0x1.f1c72c11eeafep-6);
    odd = kg_fma_f64(odd, square, 0x1.333333336e26dp-4);
    double even = -0x1.08868a923d7cdp-6;
    even = kg_fma_f64(even, square, 0x1.ad039c008b9f5p-8);
    even = kg_fma_f64(even, square, 0x1.c70301f298704p-7);
    even = kg_fma_f64(even, square, 0x1.6e89f85557e58p-6);
    even = kg_fma_f64(even, square, 0x1.6db6db42dc67cp-5);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.555555555538fp-3);
}

/* (atan t - t) / t^3, x = t^2. Error 2^-57.5. */
KG_INLINE double kg_fit_atan_f64(double x) {
    double square = x * x;
    double odd = 0x1.b7c55a6d9bcd4p-17;
    odd = kg_fma_f64(odd, square, 0x1.b0f185fa67115p-11);
    odd = kg_fma_f64(odd, square, 0x1.d59962d2ad472p-8);
    odd = kg_fma_f64(odd, square, 0x1.676c587f5ad2fp-6);
    odd = kg_fma_f64(odd, square, 0x1.2bf74338df2d6p-5);
    odd = kg_fma_f64(odd, square, 0x1.82d01d9146ac1p-5);
    odd = kg_fma_f64(odd, square, 0x1.e1bae6ec3e99ep-5);
    odd = kg_fma_f64(odd, square, 0x1.3b13647ab07fcp-4);
    odd = kg_fma_f64(odd, square, 0x1.c71c717cddaf8p-4);
    odd = kg_fma_f64(odd, square, 0x1.9999999995164p-3);
    double even = -0x1.3c99bdf631f79p-13;
    even = kg_fma_f64(even, square, -0x1.780ee16770454p-9);
    even = kg_fma_f64(even, square, -0x1.c60bc9d0a1defp-7);
    even = kg_fma_f64(even, square, -0x1.e94e0fe7be15fp-6);
    even = kg_fma_f64(even, square, -0x1.5988753a420fdp-5);
    even = kg_fma_f64(even, square, -0x1.ae5b36241ef7bp-5);
    even = kg_fma_f64(even, square, -0x1.110e4080760efp-4);
    even = kg_fma_f64(even, square, -0x1.745d117d84af6p-4);
    even = kg_fma_f64(even, square, -0x1.2492492371733p-3);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, -0x1.5555555555522p-2);
}

/* erf(a) / a - 1, x = a^2. Error 2^-55.9. */
KG_INLINE double kg_fit_erf_f64(double x) {
    double square = x * x;
    double odd = -0x1.abe1004c263f1p-31;
    odd = kg_fma_f64(odd, square, -0x1.5c08c58c8dedp-23);
    odd = kg_fma_f64(odd, square, -0x1.f4ca4de40ff53p-17);
    odd = kg_fma_f64(odd, square, -0x1.c02db035571f1p-11);
    odd = kg_fma_f64(odd, square, -0x1.b82ce311f49a9p-6);
    odd = kg_fma_f64(odd, square, -0x1.812746b0379b4p-2);
    double even = 0x1.d7298f0290a9p-27;
    even = kg_fma_f64(even, square, 0x1.b97ffcd589cc3p-20);
    even = kg_fma_f64(even, square, 0x1.f9a2ba5a675fap-14);
    even = kg_fma_f64(even, square, 0x1.565bccf8bd912p-8);
    even = kg_fma_f64(even, square, 0x1.ce2f21a040a5ep-4);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.06eba8214db68p-3);
}

/* log erfc(1 + x). Error 2^-52.7. */
KG_INLINE double kg_fit_log_erfc_f64(double x) {
    double square = x * x;
    double odd = -0x1.0fd9130939ff4p-35;
    odd = kg_fma_f64(odd, square, 0x1.a62afa932dfe5p-33);
    odd = kg_fma_f64(odd, square, 0x1.ae181be5f44a9p-22);
    odd = kg_fma_f64(odd, square, 0x1.4ef75c45ac0adp-17);
    odd = kg_fma_f64(odd, square, 0x1.bb75d6eb4244ep-16);
    odd = kg_fma_f64(odd, square, -0x1.033ee0b74d448p-9);
    odd = kg_fma_f64(odd, square, -0x1.5477f07887ccbp-5);
    odd = kg_fma_f64(odd, square, -0x1.51c9b0006bfedp+1);
    double even = 0x1.a85517ef809b5p-32;
    even = kg_fma_f64(even, square, -0x1.4622b0885427ap-25);
    even = kg_fma_f64(even, square, -0x1.44f9a25e2d2fap-19);
    even = kg_fma_f64(even, square, -0x1.cc66dc6f4e8cp-16);
    even = kg_fma_f64(even, square, 0x1.f193afd571bc8p-13);
    even = kg_fma_f64(even, square, 0x1.48c9ce5634638p-7);
    even = kg_fma_f64(even, square, -0x1.afabc11a46504p-1);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, -0x1.d97fbf27aa2a5p+0);
}

/* (1 + 2a) e^(a^2) erfc(a) - 1, x = (a - 4) / (a + 4). Error 2^-54.3. */
KG_INLINE double kg_fit_erfc_f64(double x) {
    double square = x * x;
    double odd = -0x1.26758317f1da6p-27;
    odd = kg_fma_f64(odd, square, 0x1.b475c165319b6p-24);
    odd = kg_fma_f64(odd, square, -0x1.b80c27625d1b3p-21);
    odd = kg_fma_f64(odd, square, 0x1.7f14dedb5b95ap-18);
    odd = kg_fma_f64(odd, square, -0x1.995c091919e9p-16);
    odd = kg_fma_f64(odd, square, -0x1.a1dee17989d9p-13);
    odd = kg_fma_f64(odd, square, 0x1.49c671ea05e04p-8);
    odd = kg_fma_f64(odd, square, 0x1.3079edf96024ap-5);
    odd = kg_fma_f64(odd, square, 0x1.7fee004df7308p-4);
    odd = kg_fma_f64(odd, square, 0x1.16ecefcfa616ep-4);
    odd = kg_fma_f64(odd, square, -0x1.1df1ad154a29ep-3);
    double even = -0x1.2616f2dc01451p-27;
    even = kg_fma_f64(even, square, 0x1.e5acba7b1f3cep-25);
    even = kg_fma_f64(even, square, 0x1.4f6ec7e83eb23p-22);
    even = kg_fma_f64(even, square, -0x1.78ef1f3c591d2p-17);
    even = kg_fma_f64(even, square, 0x1.3be2cdc266771p-13);
    even = kg_fma_f64(even, square, -0x1.8d4ac25bbeca3p-11);
    even = kg_fma_f64(even, square, -0x1.09623853333ecp-6);
    even = kg_fma_f64(even, square, -0x1.0fb06dff6a8d4p-4);
    even = kg_fma_f64(even, square, -0x1.9ddb23c3db71ap-4);
    even = kg_fma_f64(even, square, 0x1.f7f5df66fb741p-7);
    return kg_fma_f64(kg_fma_f64(even, x, odd), x, 0x1.dd2c8b74febf8p-3);
}

#endif
