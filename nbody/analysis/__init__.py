"""What is worked out from several runs."""
