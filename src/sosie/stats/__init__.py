"""General statistics: formulas, regressions, trees, neighbours, intervals and samplers.

Some leave out what rests on too few people. The floor and the tests for that are `disclosure`'s.
"""
