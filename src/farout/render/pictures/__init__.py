"""Pictures of an analysis, drawn without pyplot or a display."""

from farout.render.pictures.figure import write_picture
from farout.render.pictures.kinds import draw

__all__ = ["draw", "write_picture"]
