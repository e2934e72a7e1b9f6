"""What users hand in: tables, targets, weights and parameters."""
