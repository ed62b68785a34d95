"""Find the examples in each kind of file. Every line keeps its true number all the way through."""
