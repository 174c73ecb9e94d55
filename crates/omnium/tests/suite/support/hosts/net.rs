//! Hosts that hang before a word is said, connections that are cut, and who is connected to a port.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use socket2::{Domain, Socket, Type};

pub struct Unanswering {
    pub port: u16,
    _sockets: (Socket, Option<TcpStream>),
}

impl Unanswering {
    /// The kernel completes each connection, and nobody takes it up.
    pub fn mute() -> Self {
        Self::listen(128)
    }

    /// Its queue is full, so the kernel ignores each attempt, as a firewall does.
    pub fn deaf() -> Self {
        Self::listen(0)
    }

    fn listen(backlog: i32) -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        socket.listen(backlog).unwrap();
        let address = socket.local_addr().unwrap().as_socket().unwrap();
        Self { port: address.port(), _sockets: (socket, (backlog == 0).then(|| TcpStream::connect(address).unwrap())) }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Passes {
    #[default]
    All,
    /// Their answers are lost.
    Requests,
    Nothing,
    /// The connection ends at a request that holds this word, which does not arrive.
    Before(&'static str),
    /// Likewise, once it has arrived.
    Through(&'static str),
}

/// Passes connections on to a port.
pub struct Relay {
    pub port: u16,
    /// Weak, so that a connection which has ended holds no descriptor.
    streams: Arc<Mutex<Vec<Weak<TcpStream>>>>,
    passes: Arc<Mutex<Passes>>,
}

impl Relay {
    pub fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay =
            Self { port: listener.local_addr().unwrap().port(), streams: Arc::default(), passes: Arc::default() };
        let streams = relay.streams.clone();
        let passes = relay.passes.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                let [near, far] = [near, far].map(Arc::new);
                [&near, &far].iter().for_each(|stream| drop(stream.set_nodelay(true)));
                streams.lock().unwrap().extend([&near, &far].map(Arc::downgrade));
                for (from, to, is_answer) in [(near.clone(), far.clone(), false), (far, near, true)] {
                    let passes = passes.clone();
                    std::thread::spawn(move || {
                        let mut bytes = vec![0; 64 * 1024];
                        while let Ok(count @ 1..) = (&*from).read(&mut bytes) {
                            let passes = *passes.lock().unwrap();
                            let ends_at = |word: &str| {
                                !is_answer && bytes[..count].windows(word.len()).any(|some| some == word.as_bytes())
                            };
                            if matches!(passes, Passes::Through(word) if ends_at(word)) {
                                drop(from.shutdown(Shutdown::Both));
                            }
                            if passes == Passes::Nothing
                                || matches!(passes, Passes::Before(word) if ends_at(word))
                                || passes == Passes::Requests && is_answer
                                || (&*to).write_all(&bytes[..count]).is_err()
                            {
                                drop(from.shutdown(Shutdown::Both));
                                break;
                            }
                        }
                        drop(to.shutdown(Shutdown::Write));
                    });
                }
            }
        });
        relay
    }

    pub fn pass(&self, passes: Passes) {
        *self.passes.lock().unwrap() = passes;
    }

    pub fn cut(&self) {
        self.streams
            .lock()
            .unwrap()
            .drain(..)
            .filter_map(|stream| stream.upgrade())
            .for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }
}

/// The addresses of the sockets to this port that some process still holds.
pub fn clients_of(port: u16) -> BTreeSet<String> {
    let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let sockets = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let held = sockets.filter(|cells| cells[2].ends_with(&format!(":{port:04X}")) && cells[9] != "0");
    held.map(|cells| cells[1].to_owned()).collect()
}

/// For a server that binds it later. It is below the ports that the system hands out, and no other test gets it meanwhile.
pub fn free_port() -> u16 {
    static GIVEN: AtomicU32 = AtomicU32::new(0);
    let next = || 20_000 + ((std::process::id() * 101 + GIVEN.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16;
    std::iter::repeat_with(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
