"""The pages of the navigation's section Explore."""
