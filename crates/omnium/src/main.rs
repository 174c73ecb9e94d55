//! The `omnium` binary. People use it through `cli` and `http::console`, and programs through `http::api`.

mod blocking;
mod cli;
mod demo;
mod http;
mod intake;
mod plain_text;
mod rehearsal;
mod stage_clock;
mod workers;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
