"""The dashboard: static pages, and the reports that only they need."""
