"""One module for each binary format. Each imports its library only when it is used."""
