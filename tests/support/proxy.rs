//! A plain-HTTP proxy in front of the real server, for seeing requests and injecting faults.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};

use super::Sandbox;
use super::listener::Listener;

#[derive(Debug, Clone)]
pub struct Request {
    /// The method and the path.
    pub line: String,
    pub headers: String,
}

impl Request {
    pub fn is_write(&self) -> bool {
        !self.line.starts_with("GET") && !self.line.contains("dryRun=All")
    }

    pub fn is_spec_write(&self) -> bool {
        self.is_write() && !self.line.contains("/status")
    }

    /// The pod's port, if this asks for a port-forward.
    pub fn forwarded_port(&self) -> Option<u16> {
        let (_, query) = self.line.split_once("/portforward?")?;
        query.split_once("ports=")?.1.split(' ').next()?.parse().ok()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn is_watch(&self) -> bool {
        self.line.contains("watch=true")
    }
}

pub enum Fault {
    None,
    Answer(u16, &'static str),
    /// Neither forwarded nor answered.
    Hang,
    /// Forwarded, and then the connection is closed with no answer.
    LoseReply,
    /// Forwarded, and never answered.
    HoldReply,
    /// Answered as a port-forward to this port on loopback.
    ForwardTo(u16),
}

type Script = dyn Fn(&Request) -> Fault + Send + Sync;

#[derive(Default)]
struct Log {
    requests: Vec<Request>,
    forwarded_writes: usize,
    watches: Vec<TcpStream>,
}

pub struct Proxy {
    /// `--server` with the proxy's address.
    pub flag: String,
    log: Arc<Mutex<Log>>,
    listener: Listener,
}

impl Proxy {
    pub fn start(sandbox: &Sandbox, script: impl Fn(&Request) -> Fault + Send + Sync + 'static) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared_log = log.clone();
        let upstream = sandbox.server.plain_address.as_str();
        let listener = Listener::start(move |client| serve(client, upstream, &script, &shared_log));
        Self { flag: format!("--server http://127.0.0.1:{}", listener.port), log, listener }
    }

    /// For a test that starts hundreds. Otherwise a proxy serves until the tests end.
    pub fn stop(self) {
        self.listener.stop();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().requests.clone()
    }

    pub fn count(&self, is_counted: impl Fn(&Request) -> bool) -> usize {
        self.requests().iter().filter(|request| is_counted(request)).count()
    }

    /// Writes that the real server has answered.
    pub fn forwarded_writes(&self) -> usize {
        self.log.lock().unwrap().forwarded_writes
    }

    pub fn cut_watches(&self) {
        self.log.lock().unwrap().watches.drain(..).for_each(|watch| drop(watch.shutdown(Shutdown::Both)));
    }
}

/// One request for each connection.
fn serve(mut client: TcpStream, upstream: &str, script: &Script, log: &Mutex<Log>) -> std::io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((line, headers)) = head.split_first() else { return Ok(()) };
    let length = headers.iter().find_map(|header| header.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let request = Request { line: line.clone(), headers: headers.join("\n") };
    log.lock().unwrap().requests.push(request.clone());

    let wait_for_hang_up =
        |mut reader: BufReader<TcpStream>| std::io::copy(&mut reader, &mut std::io::sink()).map(drop);
    let fault = script(&request);
    match fault {
        Fault::Answer(code, text) => {
            return write!(
                client,
                "HTTP/1.1 {code} Fault\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{text}",
                text.len()
            );
        }
        Fault::Hang => return wait_for_hang_up(reader),
        Fault::ForwardTo(port) => return super::port_forward::serve(client, &request, port),
        _ => {}
    }
    let mut server = TcpStream::connect(upstream)?;
    server.write_all(
        &[format!("{}\r\nconnection: close\r\n\r\n", head.join("\r\n")).as_bytes(), &body].concat(),
    )?;
    if request.is_watch() {
        log.lock().unwrap().watches.push(client.try_clone()?);
    }
    let mut sink = std::io::sink();
    let destination: &mut dyn Write = if matches!(fault, Fault::None) { &mut client } else { &mut sink };
    std::io::copy(&mut server, destination)?;
    log.lock().unwrap().forwarded_writes += usize::from(request.is_spec_write());
    if matches!(fault, Fault::HoldReply) { wait_for_hang_up(reader) } else { client.shutdown(Shutdown::Both) }
}
