"""Read-only queries behind the console and the API. None costs more as results grow."""
