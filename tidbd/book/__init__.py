"""What only the chapters import: figure style, prose assertions, explorers and self-checks."""
