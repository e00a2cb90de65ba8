[ -t 0 ] || { echo "This wizard needs a terminal."; exit 1; }
read -rp "Name of the project: " name
read -rp "Create $name? " answer
[ "$answer" = yes ] && echo "name=$name" >project.conf && echo "Created."
