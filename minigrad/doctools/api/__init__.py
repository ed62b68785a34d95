"""What a package makes public, and what is written about it. The linter and Sphinx share it."""
