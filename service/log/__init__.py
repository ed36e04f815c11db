"""Keeps a model in step with its log, whoever writes to it and whatever it loses."""
