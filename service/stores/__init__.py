"""Where logs and snapshots are kept."""
