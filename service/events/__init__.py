"""From the bytes of a log entry to batches of events. Nothing here touches a model."""
