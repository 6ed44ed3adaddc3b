"""History under other rules: a small scheduling engine, and policies that plug into it."""
