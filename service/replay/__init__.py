"""`headrace replay`: stream a table through a model, here or on a server, and report on it."""
