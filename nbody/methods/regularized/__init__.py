"""Algorithmic regularisation of a few bodies (Mikkola and Tanikawa 1999, Preto and Tremaine 1999).

Leapfrog on the Hamiltonian ln(T + B) − ln U steps in a variable s with ds = U dt. It follows any
two-body orbit exactly but for the time, even through a collision, and extrapolation does the rest.
"""
