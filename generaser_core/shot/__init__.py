"""Footage: reading and writing it, its masks, its camera, and the plan for working on it."""
