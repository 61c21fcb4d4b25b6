"""How true a synthetic table is to the real one.

- `usefulness` gives the verdict, from the faults that `column_faults`, `relations`, `effects` and
  `kept` find. To test one more statistic of a column, add a line to `column_faults.SEARCHES`.
- `utility` gives averages for comparing two syntheses, which decide nothing.
- `chart_data`, `arms`, `trajectories` and `contents` prepare what the report and the codebook
  show, so that no figure rests on a few real people.
"""
