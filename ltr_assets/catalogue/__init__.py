"""The documents by id, with their indexes and vectors."""
