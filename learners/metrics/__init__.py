"""Prequential metrics: each event is scored as it was predicted, before it is learned."""
