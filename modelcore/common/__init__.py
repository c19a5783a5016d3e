"""What every part of modelcore shares."""
