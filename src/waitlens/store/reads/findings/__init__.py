"""The queries of the detectors, by topic. Their parameters are mostly thresholds."""
