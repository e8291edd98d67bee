"""Hypothesis draws constants from whichever modules have been imported, so its cases would follow the tests' order.

It has no setting for this.
"""

from hypothesis.internal.conjecture import providers


def install():
    providers._get_local_constants = providers.Constants
