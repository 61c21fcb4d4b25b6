"""From what the user asked for to a synthetic table that may go out, or to its refusal.

A `job` is read against the table into a `plan`. The `pipeline` has it audited (`own_audit`, over
`choose_k`, `attempts` and `cross_validation`), and then withholds it or has an `engine` produce the
`result`. Another tool's table takes `alignment` and `external_audit` instead.
"""
