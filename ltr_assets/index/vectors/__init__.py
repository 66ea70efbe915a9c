"""Dense search: nearest neighbours by cosine, and the cache of encoded texts."""
