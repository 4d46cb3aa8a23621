"""The live episode, through which every agent acts on every world."""
