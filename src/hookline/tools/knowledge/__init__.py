"""Knowledge bases: lasting search indexes over files and folders."""
