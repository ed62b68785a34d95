"""What everything else stands on: dtypes, the base of Tensor, and reading what users give."""
