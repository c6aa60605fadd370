"""Centres among the candidates."""
