"""Bipartite Text: what to erase, then the scene afterwards."""
