"""Learners that River provides. It is imported only when one of them is built."""
