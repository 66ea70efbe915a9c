"""Turning text into things that can be searched: terms, BM25, vectors."""
