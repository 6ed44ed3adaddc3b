"""Files on disk: who may read them, and how they are replaced."""
