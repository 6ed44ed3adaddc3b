"""`waitlens collect kubernetes`."""
