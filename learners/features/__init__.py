"""From an event to scaled numbers: reading, naming, scaling."""
