"""From roles to fits to findings, written once for all methods and all kinds of table."""
