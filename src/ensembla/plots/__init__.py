"""Drawing with Matplotlib: plain numbers and names in, axes out."""
