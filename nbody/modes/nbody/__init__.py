"""Bodies that attract each other."""
