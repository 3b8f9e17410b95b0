"""Tables: files → sheets of cells → roles of columns → labels, texts and features."""
