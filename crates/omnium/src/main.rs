//! omnium talks to people through `cli` and `console`, and to programs through `api`.

mod api;
mod body;
mod building;
mod cli;
mod console;
mod delivery;
mod demo;
mod intake;
mod notifying;
mod peer;
mod problem;
mod pulls;
mod rehearsal;
mod server;
mod threads;
mod ticker;
mod workers;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
