"""Every value of each narrow float, and every tie between two, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from elementwise import evaluate

import triton_graft_cpu  # noqa: F401

FORMATS = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float8e4nv": ml_dtypes.float8_e4m3fn,
    "float8e5": ml_dtypes.float8_e5m2,
    "float8e4b8": ml_dtypes.float8_e4m3fnuz,
    "float8e5b16": ml_dtypes.float8_e5m2fnuz,
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_conversions(name):
    dtype = np.dtype(FORMATS[name])
    every = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    wide = every.astype(np.float32)
    finite = np.unique(wide[np.isfinite(wide)])
    ties = finite[1:] / 2 + finite[:-1] / 2
    beside = [np.nextafter(ties, np.float32(limit)) for limit in (-np.inf, np.inf)]
    x = np.concatenate([finite, ties, *beside, np.float32([np.inf, -np.inf, np.nan, 3.4e38])])
    # Rounding these to fp32 first would turn them into ties.
    just_above = ties.astype(np.float64) + abs(ties.astype(np.float64)) * 1e-12
    got = evaluate(
        {
            "widened": ("{0}.to(tl.float32)", np.float32, [every]),
            "nearest": (f"{{0}}.to(tl.{name})", dtype, [x]),
            "from double": (f"{{0}}.to(tl.{name})", dtype, [just_above]),
            "toward zero": (f"{{0}}.to(tl.{name}, fp_downcast_rounding='rtz')", dtype, [ties]),
        }
    )
    saturated = np.clip(x, finite[0], finite[-1]) if dtype.itemsize == 1 else x
    expected = {
        "widened": wide,
        "nearest": saturated.astype(dtype).astype(np.float32),
        "from double": finite[1:],
        "toward zero": np.where(ties > 0, finite[:-1], finite[1:]),
    }
    if name == "bfloat16":
        # Triton's front end takes this conversion through fp32.
        del expected["from double"]
    for key, values in expected.items():
        np.testing.assert_array_equal(got[key].astype(np.float32), values, key)


@pytest.mark.parametrize("bits", [0x00008001, 0x807FFFFF, 0x7F800001, 0xFFFFFFFF])
def test_one_subnormal_or_nan_among_ordinary_numbers_becomes_bfloat16(bits):
    x = np.random.default_rng(0).normal(size=(64, 65)).astype(np.float32)
    np.fill_diagonal(x.view(np.uint32), bits)
    x = x.ravel()
    got = evaluate({"rounded": ("{0}.to(tl.bfloat16)", ml_dtypes.bfloat16, [x])})["rounded"]
    with np.errstate(invalid="ignore"):
        expected = np.where(np.isnan(x), 0x7FFF, x.astype(got.dtype).view(np.uint16))
    np.testing.assert_array_equal(got.view(np.uint16), expected)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_integers_round_to_bfloat16_once(dtype):
    ties = np.array([odd << shift for odd in (257, 259, 511) for shift in range(24)])
    x = np.concatenate([sign * ties + step for sign in (1, -1) for step in (-1, 0, 1)])
    x = x[(x >= np.iinfo(dtype).min) & (x <= np.iinfo(dtype).max)].astype(dtype)
    got = evaluate({"rounded": ("{0}.to(tl.bfloat16)", ml_dtypes.bfloat16, [x])})["rounded"]
    fractions, exponents = np.frexp(x.astype(float))
    np.testing.assert_array_equal(
        got.astype(float), np.ldexp(np.rint(fractions * 256), exponents - 8)
    )


def test_e4b15_has_bias_15_and_saturates():
    x = np.float32([0, 1, -1.75, 100, 2.0**-17, 1.0625, 1.1875])
    narrowed = "{0}.to(tl.float8e4b15)"
    got = evaluate(
        {
            "bits": (narrowed + ".to(tl.uint8, bitcast=True)", np.uint8, [x]),
            "back": (narrowed + ".to(tl.float16)", np.float16, [x]),
        }
    )
    assert got["bits"].tolist() == [0, 0x78, 0xFE, 0x7E, 1, 0x78, 0x7A]
    assert got["back"].tolist() == [0, 1, -1.75, 1.75, 2.0**-17, 1, 1.25]
