"""Proofs about partitioned data, which docs/partitioned-proofs.md specifies."""
