"""Tables about the cluster. Their rows become events, since what they mean depends on other files."""
