"""Skeletons on the core: lowering them to its instructions, and running those with short cuts."""
