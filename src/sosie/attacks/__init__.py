"""The privacy audit: attacks on a released table. They are handed tables, never what made them.

The people behind a release are its *members*, and real people who were not used are *controls*.
`evidence` runs every attack, and `verdict` holds what they found to the limits. To add one:

- A *scored attack* goes in `scored/`. It takes a `game.Game` and returns a `Tally` of how well it
  did on each person. Name it in `verdict.ATTACKS`. Call it in `evidence.attack`, both for the
  attacker who knows every column and for the assumed one; `_recognise` runs for both. A new way to
  tell members is only one more line in `scored.membership.suspect`.
- A *search* for a few exposed people goes in `searches/`. It takes the real and the released table
  and returns a `counts.Count` for each test that it makes, most often by `pair_odds`.
  Call it in `evidence.search_release`, under one of the headings in `verdict.CHECKS`. Lower
  `counts.LEVEL`, which shares the false alarms among the searches.

A new name or heading also needs its words in `report.wording`, and its place in the templates
`audit/officer.html` and `audit/meaning.html`.
"""
