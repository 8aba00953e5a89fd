//! A server on loopback that stands in for a push service or a webhook.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use super::PATIENCE;

pub struct Received {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Receiver {
    pub origin: String,
    requests: mpsc::Receiver<Received>,
}

impl Receiver {
    /// Answers with these statuses in turn, and then with 201.
    pub fn answering(statuses: &[u16]) -> Self {
        let (listener, mut statuses) = (TcpListener::bind("127.0.0.1:0").unwrap(), Vec::from(statuses).into_iter());
        let (origin, (send, requests)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
                let head: Vec<_> =
                    stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let fields = head[1..].iter().filter_map(|line| line.split_once(": "));
                let headers: HashMap<_, _> =
                    fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
                let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
                stream.read_exact(&mut body).unwrap();
                let status = statuses.next().unwrap_or(201);
                write!(
                    stream.get_mut(),
                    "HTTP/1.1 {status} X\r\nlocation: /elsewhere\r\ncontent-length: 6\r\n\r\nreason"
                )
                .unwrap();
                let _ = send.send(Received { path: head[0].split(' ').nth(1).unwrap().into(), headers, body });
            }
        });
        Self { origin, requests }
    }

    #[track_caller]
    pub fn next(&self) -> Received {
        self.requests.recv_timeout(PATIENCE).expect("a request")
    }
}
