"""General statistics: formulas, regressions, trees, neighbours, intervals and samplers.

A user's model goes from text (`formulas`) to a design matrix (`design`, `terms`) and a fit
(`regression`, `newton`). What is too revealing to show is for `disclosure` to decide.
"""
