"""Works out what a command line would do. What it cannot be sure of, it calls unknown."""
