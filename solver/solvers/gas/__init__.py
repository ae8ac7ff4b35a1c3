"""The gas solver: smoke, fire and ink."""
