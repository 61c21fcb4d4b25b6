"""People with several rows, in one table or in several that keys link.

`source` reads them into a `study`: levels of rows that hang from the people. `profiles` sums each
person up in one row, for the methods that take flat tables. `writing` gives the user's tables back.
"""
