"""What-if trials of a questionnaire."""
