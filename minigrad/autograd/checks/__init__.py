"""Checks on derivatives, and on the ops and hooks that users write. The core has none."""
