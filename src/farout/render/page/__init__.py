"""The report as one HTML file, and its compact form for a notebook."""

from farout.render.page.pages import comparison_page, comparison_view, notebook_view, page

__all__ = ["comparison_page", "comparison_view", "notebook_view", "page"]
