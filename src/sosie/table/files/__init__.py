"""From bytes to cells and back, for every format. A library is imported only when it is used."""
