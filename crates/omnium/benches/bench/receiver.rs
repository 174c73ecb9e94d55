//! Clients' webhooks: each notes when which version of which file had arrived whole.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// By path and file, in the order of their arrival.
pub type Receipts = HashMap<(String, String), Vec<(i64, Instant)>>;

pub struct Receiver {
    pub url: String,
    pub receipts: Arc<Mutex<Receipts>>,
}

impl Receiver {
    /// It never answers under a path that starts with `/hung`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self { url: format!("http://{}", listener.local_addr().unwrap()), receipts: Arc::default() };
        let receipts = receiver.receipts.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let receipts = receipts.clone();
                std::thread::spawn(move || serve(&stream, &receipts));
            }
        });
        receiver
    }
}

fn serve(mut stream: &TcpStream, receipts: &Mutex<Receipts>) -> Option<()> {
    let mut reader = BufReader::with_capacity(128 * 1024, stream);
    loop {
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let path = head.first()?.split(' ').nth(1)?;
        let mut left = header("content-length")?.parse::<usize>().ok()?;
        while left > 0 {
            let count = Some(reader.fill_buf().ok()?.len().min(left)).filter(|count| *count > 0)?;
            reader.consume(count);
            left -= count;
        }
        if path.starts_with("/hung") {
            return reader.read(&mut [0]).ok().map(drop);
        }
        let key = (path.to_owned(), header("omnium-file")?.to_owned());
        let receipt = (header("omnium-version")?.parse().ok()?, Instant::now());
        receipts.lock().unwrap().entry(key).or_default().push(receipt);
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").ok()?;
    }
}
