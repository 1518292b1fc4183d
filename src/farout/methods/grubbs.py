"""Grubbs' test."""

from dataclasses import dataclass

from farout.methods.esd import Deviates


@dataclass(frozen=True)
class Grubbs(Deviates):
    """Test whether the one most extreme value of normal data is an outlier.

    >>> import farout as fo
    >>> x = [199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57]
    >>> round(float(fo.find(x, Grubbs()).scores.max()), 4)
    2.4688
    """

    name = "grubbs"
    source = "Grubbs (1969), Procedures for Detecting Outlying Observations in Samples"
