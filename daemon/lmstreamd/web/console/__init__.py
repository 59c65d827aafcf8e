"""The console: pages rendered on the server, for editors and operators."""
