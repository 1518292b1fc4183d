"""Frames, files and clusters, all seen as batches of Arrow columns."""
