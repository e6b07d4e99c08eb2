"""What users call and get back: thin classes and functions that join the layers below."""
