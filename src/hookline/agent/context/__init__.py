"""What the model is told beside the conversation: steering, skills, resources, mentioned files."""
