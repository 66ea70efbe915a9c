"""Lexical search: the analyzer, term statistics and BM25."""
