"""Labelled series to try things on: the Spoken Arabic Digits, and a generated sample."""

from fastclust.datasets.arabic import ArabicDigits, load_arabic_digits
from fastclust.datasets.generated import GeneratedSeries, make_warped_series

__all__ = ["ArabicDigits", "GeneratedSeries", "load_arabic_digits", "make_warped_series"]
