"""What the item response models share: graded-response items, and severity over time."""
