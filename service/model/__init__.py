"""A model: the state that a log folds into. No I/O and no clock."""
