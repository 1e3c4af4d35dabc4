# error: the mapping is empty
