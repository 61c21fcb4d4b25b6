"""A made-up table, trial and survey, to try sosie on."""
