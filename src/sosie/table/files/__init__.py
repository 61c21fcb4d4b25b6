"""From bytes to cells and back, for every format. A library is imported only when it is used.

`opening` gives text, a sheet or typed columns. `layout` and `header` find the table in the first
two, and `read` infers its columns; `raw` stands in for these three under `--epsilon`.
"""
