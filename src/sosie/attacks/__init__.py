"""The privacy audit: attacks on a released table. They are handed tables, never what made them.

The people behind a release are its *members*, and real people who were not used are *controls*.
`evidence` runs every attack, and `verdict` holds what they found to the limits. To add one:

- A *scored attack* goes in `scored/`. It takes a `game.Game` and returns a `Tally` of how well it
  did on each person. Call it in `evidence.attack`, and name it in `verdict.ATTACKS`. A new way
  to tell members is only one more line in `scored.membership.suspect`.
- A *search* for a few exposed people goes in `searches/`. It takes the real and the released table
  and returns a `counts.Count` for each test that it makes, most often by `pair_odds`.
  Call it in `evidence.search_release`, under one of the headings in `verdict.CHECKS`.

A new name or heading also needs its words in `report.wording`.
"""
