"""Changes to the cluster and to the demand on it."""
