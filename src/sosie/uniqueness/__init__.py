"""How many people are unique in a population, estimated from a sample of it (`sosie risk`).

A *cell* is a combination of values of the columns that an outsider knows. A model (`chain` or
`copula`) estimates each cell's probability, and from that the chance that nobody else in the
population is in it. `estimate` is the way in, and `assessment` gathers all that is reported.
"""
