"""Models of the default recipe, and the scaling and calibration that they share."""
