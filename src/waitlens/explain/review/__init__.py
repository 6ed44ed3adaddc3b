"""Reviews, comparisons and post-mortems in words. `document` has their JSON."""
