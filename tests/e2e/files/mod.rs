//! What a run knows of the files, and what a resume makes of it.

mod known;
mod links;
mod machines;
mod model;
mod oracle;
mod resuming;
mod touches;
mod undoing;
mod world;
