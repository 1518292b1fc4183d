"""An analysis as text, tables, pictures and pages."""
