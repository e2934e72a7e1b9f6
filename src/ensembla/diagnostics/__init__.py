"""What a model does and how well: scores, explanations, diversity and importance."""
