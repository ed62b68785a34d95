"""The code of minigrad's own book: its site, its server, its notebooks and its live examples."""
