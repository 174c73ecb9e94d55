//! The repository itself: its layers, manual, demo and scripts.

mod demo;
mod layers;
mod manual;
mod scripts;
