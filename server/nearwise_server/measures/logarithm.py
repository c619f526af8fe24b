"""A logarithm in plain arithmetic, which vectorises as the C library's cannot."""

import math

import numpy as np

from nearwise_server.jit.decorators import inline

_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_FRACTION_BITS = 52
# An integer added to the bits of this float adds the same to its value.
_INTEGER_BASE = 1.5 * 2.0**_FRACTION_BITS
_INTEGER_BASE_BITS = int(np.float64(_INTEGER_BASE).view(np.int64))


@inline
def log(value: float) -> float:
    """Returns ln(value) to a few units in the last place. Below 1e-307 it is merely finite."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> _FRACTION_BITS
    fraction = np.int64(bits - (exponent << _FRACTION_BITS)).view(np.float64)
    # ln(fraction) = 2 atanh(s). As s is below 0.172, ten terms of the series are enough.
    s = (fraction - 1) / (fraction + 1)
    s2 = s * s
    s4 = s2 * s2
    even = 2 + s4 * (2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17))))
    odd = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15 + s4 * (2 / 19))))
    power = np.int64(exponent + _INTEGER_BASE_BITS).view(np.float64) - _INTEGER_BASE
    return float(power * math.log(2) + s * (even + s2 * odd))
