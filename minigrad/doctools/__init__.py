"""Tools that keep anyone's documents true: an example runner, a linter and a Sphinx extension."""
