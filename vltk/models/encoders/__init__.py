"""Image encoders from timm and transformers, behind one interface."""
