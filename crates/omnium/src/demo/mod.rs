//! A made-up Games.
