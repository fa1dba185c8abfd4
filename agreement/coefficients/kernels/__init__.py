"""Each metric as per-case sums, on any sample."""
