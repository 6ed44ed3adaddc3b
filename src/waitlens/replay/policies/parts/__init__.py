"""What several policies are built from. Nothing here is registered."""
