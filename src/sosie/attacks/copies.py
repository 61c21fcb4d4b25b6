"""Look for real people's rows in a release."""

from sosie.stats.levels import holders, is_among, row_keys
from sosie.table.data import Table


def count_copies(real: Table, synthetic: Table) -> int:
    """How many of the rows that only one real person has were released."""
    keys = row_keys(real.values)
    return int(is_among(keys[holders(keys) == 1], row_keys(synthetic.values)).sum())
