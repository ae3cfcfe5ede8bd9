"""Synthetic scenes and the two training stages."""
