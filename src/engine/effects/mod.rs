//! What a script does to the world besides agents: files, the shell and the network.
