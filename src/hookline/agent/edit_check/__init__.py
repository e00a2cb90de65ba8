"""Tells the model which errors its edits have added, as the language servers see them."""
