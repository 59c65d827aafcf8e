"""From feedback to a served model: fold, recount, rebuild and swap."""
