"""Pictures as plain shapes, which SVG and TikZ both draw."""
