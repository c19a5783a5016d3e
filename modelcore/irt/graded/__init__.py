"""Graded-response items whose answers are independent, given severity."""
