"""Gives the model its context: steering, skills, resources and the files that are mentioned."""
