"""Speed beside the peers. Each module's `JOBS` names functions that set one job up."""
