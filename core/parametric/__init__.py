"""Parametric curves and surfaces, gating and the VC dimension. The pipeline does not use them."""
