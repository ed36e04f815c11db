"""A model's state as bytes."""
