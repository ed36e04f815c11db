"""The Headrace server: logs, the fold over them, HTTP and the command line."""
