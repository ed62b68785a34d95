"""Recurrent networks in ops: one step, the loops around it, and the fused network."""
