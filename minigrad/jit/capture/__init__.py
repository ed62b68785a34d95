"""The first call of a static function: its arguments, its trace, and what the trace assumes."""
