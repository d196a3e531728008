"""The model contract, the parts that models share, and a folder for each model."""
