"""Run the examples that were found, and judge, report, update or draw what they give."""
