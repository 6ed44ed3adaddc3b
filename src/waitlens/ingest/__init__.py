"""Files to records. The only package that knows how a scheduler spells things."""
