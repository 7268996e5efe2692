"""One reader for each thing that a column can hold, and the rules that choose among them."""
