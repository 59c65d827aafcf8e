"""Exact n-gram counts per class: all that the language models are estimated from."""

from lmstream.counts.spelling import spell
from lmstream.counts.table import Cells, Counts, Terms
from lmstream.counts.tally import count

__all__ = ["Cells", "Counts", "Terms", "count", "spell"]
