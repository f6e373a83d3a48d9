from pathlib import Path

import pandas as pd
import pytest

import vowels


@pytest.fixture
def peterson_barney():
    """1,520 real tokens: 76 speakers say ten vowels twice."""
    return pd.read_csv(Path(vowels.__file__).parent / "data" / "peterson_barney.csv", dtype={"speaker": str})
