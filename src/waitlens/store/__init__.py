"""The DuckDB file: its schema, its views and safe publishing."""
