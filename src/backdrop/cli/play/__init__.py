"""`backdrop play`: its commands, and the background process that answers them."""
