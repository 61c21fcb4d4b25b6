"""A made-up table, trial and survey, to try sosie on."""

SEED = 1
"""Any fixed number would do. It makes the files the same for everybody who follows the manual."""
