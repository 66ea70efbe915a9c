"""Candidates for a query, and the hybrid that a model has to beat."""
