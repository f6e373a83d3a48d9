from pathlib import Path

import pandas as pd
import pytest

import vowels
from vowels.recognition.demonstration import synthesize_corpus

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture(scope="package")
def corpus(tmp_path_factory):
    """The token table of 12 synthetic speakers, with 20 vowels each."""
    return synthesize_corpus(tmp_path_factory.mktemp("corpus"), speakers=12)


@pytest.fixture(scope="package")
def tokens(corpus):
    table = pd.read_csv(corpus)
    return table.assign(file=[str(corpus.parent / name) for name in table["file"]])


@pytest.fixture(scope="package")
def held_out(tokens):
    return tokens[tokens["speaker"].isin(tokens["speaker"].unique()[1::4])].reset_index(drop=True)


@pytest.fixture(scope="package")
def model(tokens, held_out):
    return vowels.train(tokens[~tokens["speaker"].isin(held_out["speaker"])])


@pytest.fixture(scope="package")
def formants():
    """Peterson and Barney's table, every third speaker."""
    table = pd.read_csv(f"{vowels.__path__[0]}/data/peterson_barney.csv")
    return table[table["speaker"] % 3 == 0].reset_index(drop=True)
