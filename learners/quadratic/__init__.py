"""Learners that keep the features' covariance: exact, at a cost quadratic in the features."""
