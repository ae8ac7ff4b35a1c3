"""Liquid on the MAC grid: the transfer from particles (P2G), trapped air, viscosity and the pressure projection.

FLIP takes all of its pressure from here, and SPH the part that enclosed liquid needs.
"""
