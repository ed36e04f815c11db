"""Online learners, their features and their metrics."""
