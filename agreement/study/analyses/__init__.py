"""What a study computes, one topic to a file."""
