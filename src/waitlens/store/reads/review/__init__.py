"""The queries of a review, by topic."""
