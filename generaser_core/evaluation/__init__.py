"""Scores of a remover against ground truth. docs/evaluation.md defines each."""
