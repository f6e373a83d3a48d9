"""What every source of training data gives: a few tokens by one speaker, with their formants."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats

TOKENS = 8  # in a recording
SHARES = np.linspace(0, 1, 11)  # of each span, at which formants are known

# Audio is made or read at this rate, and then declared to have another. That scales all of its frequencies at
# no cost, and shows the network many spacings of Fourier bins.
NOMINAL_RATE = 16_000


class Recording(NamedTuple):
    samples: Array
    rate: float
    spans: Array  # (TOKENS, 2)
    formants: Floats  # (TOKENS, SHARES, 2, 3): F1 to F3 and B1 to B3 in hertz, NaN where not known
    echo: float = 0.0  # the square root of an added room's share of the power

    def formants_at(self, shares: Floats) -> Floats:
        """(TOKENS, shares, 2, 3), for some of the SHARES."""
        return self.formants[:, np.rint(shares * (len(SHARES) - 1)).astype(int)]


def log_uniform(
    random: np.random.Generator, low: float, high: float, size: int | tuple[int, ...] = ()
) -> Floats:
    """Numbers whose logarithms are spread evenly."""
    return np.exp(random.uniform(np.log(low), np.log(high), size))
