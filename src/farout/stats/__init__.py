"""Array kernels. Nothing here knows of files, frames or wording."""
