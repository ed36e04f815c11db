"""`python -m service` is the `headrace` command."""

from service.cli import app

app(prog_name="headrace")
