"""The one validator of real numbers."""

from fractions import Fraction

import numpy as np
import pytest

from fool_env.errors import InputError, real_number


@pytest.mark.parametrize("value", [1, 1.0, np.float32(1), np.uint8(1), Fraction(1)])
def test_a_number_of_any_type_becomes_a_float(value):
    number = real_number("share", value, low=1, high=1)
    assert (number, type(number)) == (1.0, float)


@pytest.mark.parametrize(
    "value",
    [0, 2, True, "1", None, np.nan, np.inf, np.complex64(1), pytest.param(10**400, id="huge")],
)
def test_anything_else_is_refused_with_the_limits(value):
    with pytest.raises(InputError, match="share must be a finite number above 0, below 2, not"):
        real_number("share", value, above=0, below=2)
