"""`auto`, a mixture of online experts, and `mlp`, its neural expert alone."""
