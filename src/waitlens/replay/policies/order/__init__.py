"""Orders that share the cluster among tenants."""
