"""Examples that a reader edits and runs: on a local kernel, or in the browser."""
