//! A made-up internet inside a network namespace: a name server, and a web server that can also act as a proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, thread};

/// Set for the copy of a test that runs in its own namespaces.
const INSIDE: &str = "LONGLEASH_TEST_IS_OFFLINE";
/// Every name leads here. The address is reserved for examples, and the namespace routes it to its own loopback.
const PUBLIC: [u8; 4] = [203, 0, 113, 5];
const SET_UP: &str = r#"PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip route add local 203.0.113.0/24 dev lo
echo 'nameserver 127.0.0.1' > "$0/resolv.conf"
sed 's/^hosts:.*/hosts: files dns/' /etc/nsswitch.conf > "$0/nsswitch.conf"
for file in resolv.conf nsswitch.conf; do mount --bind "$0/$file" "/etc/$file"; done
[ ! -d /run/nscd ] || mount -t tmpfs tmpfs /run/nscd
exec "$@""#;

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<String>>>);

impl Journal {
    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    fn add(&self, entry: String) {
        self.0.lock().unwrap().push(entry);
    }
}

pub struct Internet {
    /// The names that were looked up.
    pub lookups: Journal,
    /// The head of each request to the web server on port 80.
    pub requests: Journal,
}

/// A process with threads can't enter a user namespace, so the test starts itself again inside one.
pub fn offline(test: impl FnOnce(Internet)) {
    if env::var_os(INSIDE).is_some() {
        return test(Internet { lookups: serve_names(), requests: serve("203.0.113.5:80") });
    }
    let (folder, name) = (tempfile::tempdir().unwrap(), thread::current().name().unwrap().to_owned());
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--net", "--mount", "sh", "-ec", SET_UP]).arg(folder.path());
    again.arg(env::current_exe().unwrap()).args(["--exact", &name]).env(INSIDE, "1");
    let ran = again.output().expect("this test needs `unshare`");
    let printed = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(printed.contains("test result: ok. 1 passed"), "{printed}");
}

fn serve_names() -> Journal {
    let (socket, journal) = (UdpSocket::bind("127.0.0.1:53").unwrap(), Journal::default());
    let lookups = journal.clone();
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((_, from)) = socket.recv_from(&mut query) {
            let end = 12 + query[12..].iter().position(|byte| *byte == 0).unwrap();
            lookups.add(query[13..end].iter().map(|&byte| if byte < b'-' { '.' } else { byte.into() }).collect());
            let wants_ipv4 = query[end + 2] == 1;
            let head = [query[0], query[1], 0x81, 0x80, 0, 1, 0, wants_ipv4.into(), 0, 0, 0, 0];
            let record = [&[0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4][..], &PUBLIC].concat();
            let answer = [&head[..], &query[12..end + 5], if wants_ipv4 { &record[..] } else { &[] }].concat();
            socket.send_to(&answer, from).unwrap();
        }
    });
    journal
}

/// Answers each request with its first line and its body. As an HTTP or SOCKS proxy, it plays every host itself.
pub fn serve(address: &str) -> Journal {
    let (listener, journal) = (TcpListener::bind(address).unwrap(), Journal::default());
    let requests = journal.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let requests = requests.clone();
            thread::spawn(move || converse(&stream, &requests));
        }
    });
    journal
}

fn converse(mut stream: &TcpStream, requests: &Journal) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    if reader.fill_buf()?.first() == Some(&5) {
        let methods = take(&mut reader, 2)?[1];
        take(&mut reader, methods.into())?;
        stream.write_all(&[5, 0])?;
        let length = take(&mut reader, 5)?[4];
        requests.add(format!("SOCKS {}", String::from_utf8_lossy(&take(&mut reader, length.into())?)));
        take(&mut reader, 2)?;
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    }
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let (first, lower) = (head.lines().next().unwrap(), head.to_lowercase());
        requests.add(lower.clone());
        if first.contains("refused.example") {
            stream.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")?;
        } else if first.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        } else if lower.contains("upgrade: echo") {
            stream.write_all(b"HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n")?;
            return io::copy(&mut reader, &mut stream).map(drop);
        } else {
            let length = lower.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body = [first.as_bytes(), b"\n", &take(&mut reader, length.unwrap_or(0))?].concat();
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())?;
            stream.write_all(&body)?;
        }
    }
}

fn take(reader: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes).map(|()| bytes)
}
