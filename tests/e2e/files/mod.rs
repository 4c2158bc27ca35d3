//! What a run knows of the files.

mod known;
mod touches;
