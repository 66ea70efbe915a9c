"""The bundle that ships, and the Ranker that serves it."""
