"""The shared store: Redis or Valkey, as one server, behind Sentinel, or as a Cluster."""
