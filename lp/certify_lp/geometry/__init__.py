"""Sets of points: metrics, assignment to centres, coresets and principal axes."""
