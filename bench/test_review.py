"""Writing the review page."""

import pytest

import vowels


@pytest.mark.parametrize("rows", [1_357, 500_000])
def test_review_page(clock, figure, data, tmp_path, rows):
    measured = vowels.measure(data / "timit_sample")
    table = measured.sample(rows, replace=rows > len(measured), random_state=0, ignore_index=True)
    table["token"] = [f"t{row:016x}" for row in range(rows)]
    vowels.write_table(table, tmp_path / "vowels.csv")
    page = tmp_path / "review.html"
    vowels.review(measured, page, count=1)
    clock(
        f"A review page of 300 tokens from {rows:,} rows",
        lambda: vowels.review(tmp_path / "vowels.csv", page),
        limit=10,
    )
    figure(f"Size of that page from {rows:,} rows", f"{page.stat().st_size / 1e6:.0f} MB")
    assert page.stat().st_size < 30e6
