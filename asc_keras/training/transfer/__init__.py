"""Starting from YAMNet: the hooks that fit a head to the whole network, and that teach a small one."""
