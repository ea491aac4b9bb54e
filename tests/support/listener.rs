//! A free port on loopback, with a thread for each connection.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Listener {
    pub port: u16,
    is_stopped: Arc<AtomicBool>,
}

impl Listener {
    pub fn start(serve: impl Fn(TcpStream) -> std::io::Result<()> + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { port: socket.local_addr().unwrap().port(), is_stopped: Arc::default() };
        let is_stopped = listener.is_stopped.clone();
        let serve = Arc::new(serve);
        std::thread::spawn(move || {
            for client in socket.incoming().flatten() {
                if is_stopped.load(Ordering::SeqCst) {
                    return;
                }
                let serve = serve.clone();
                std::thread::spawn(move || serve(client));
            }
        });
        listener
    }

    /// Frees the port. Connections that are open run to their end.
    pub fn stop(self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread that accepts.
        TcpStream::connect(("127.0.0.1", self.port)).ok();
    }
}
