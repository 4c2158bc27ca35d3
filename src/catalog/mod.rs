//! Finds workflows by name: the project's, the user's, then the built-in ones.
