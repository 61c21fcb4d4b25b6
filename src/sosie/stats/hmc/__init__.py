"""Unbiased Hamiltonian Monte Carlo by coupling (Heng and Jacob 2019)."""
