"""The sections that each task or criterion has."""
