//! The kubelet's side of a port-forward, which a bare API server lacks.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use tungstenite::handshake::derive_accept_key;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use super::proxy::Request;

/// Each message starts with its channel.
const DATA: u8 = 0;
const ERRORS: u8 = 1;

fn message(channel: u8, bytes: &[u8]) -> Message {
    Message::binary([&[channel], bytes].concat())
}

/// Relays between the client and `port` on loopback, until either hangs up.
pub fn serve(mut client: TcpStream, request: &Request, port: u16) -> std::io::Result<()> {
    let mut pod = TcpStream::connect(("127.0.0.1", port))?;
    pod.set_nodelay(true)?;
    client.set_nodelay(true)?;
    let accept = derive_accept_key(request.header("sec-websocket-key").unwrap().as_bytes());
    write!(
        client,
        "HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\nconnection: Upgrade\r\n\
         sec-websocket-accept: {accept}\r\nsec-websocket-protocol: v4.channel.k8s.io\r\n\r\n"
    )?;

    let mut to_client = WebSocket::from_raw_socket(client.try_clone()?, Role::Server, None);
    let asked_port = request.forwarded_port().unwrap().to_le_bytes();
    for channel in [DATA, ERRORS] {
        to_client.send(message(channel, &asked_port)).map_err(std::io::Error::other)?;
    }
    let mut from_pod = pod.try_clone()?;
    std::thread::spawn(move || {
        let mut buffer = [0; 32768];
        while let Ok(length @ 1..) = from_pod.read(&mut buffer) {
            to_client.send(message(DATA, &buffer[..length])).ok();
        }
        to_client.get_ref().shutdown(Shutdown::Both).ok();
    });

    let mut from_client = WebSocket::from_raw_socket(client, Role::Server, None);
    while let Ok(Message::Binary(bytes)) = from_client.read() {
        pod.write_all(&bytes[1..])?;
    }
    pod.shutdown(Shutdown::Both)
}
