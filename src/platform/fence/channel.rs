//! A socket pair between a fence's first process and the process that built the fence. One message goes in. One comes
//! back, with the listening sockets that were opened inside.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use tokio::io::{AsyncWriteExt, Interest};

/// The most descriptors that Linux passes in one message.
const MOST_LISTENERS: usize = 253;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MOST_LISTENERS));
const ANSWER_BYTES: usize = 4096;

pub struct OuterEnd(tokio::net::UnixStream);

pub struct InnerEnd(UnixStream);

impl OuterEnd {
    /// Has `command` inherit the other end, and appends that end's number to its arguments.
    pub fn to(command: &mut Command) -> io::Result<Self> {
        let (outer, inner) = UnixStream::pair()?;
        super::pass(command, inner.into());
        outer.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(outer).map(Self)
    }

    /// The answer is empty if the other end was closed without one.
    pub async fn ask(mut self, message: &[u8]) -> io::Result<(Vec<u8>, Vec<TcpListener>)> {
        self.0.write_all(message).await?;
        self.0.shutdown().await?;
        let receive = || {
            let (mut answer, mut space) = (vec![0; ANSWER_BYTES], [MaybeUninit::uninit(); CONTROL_BYTES]);
            let (mut control, mut listeners) = (RecvAncillaryBuffer::new(&mut space), Vec::new());
            let received = recvmsg(&self.0, &mut [IoSliceMut::new(&mut answer)], &mut control, RecvFlags::empty())?;
            answer.truncate(received.bytes);
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                    listeners.extend(descriptors.map(TcpListener::from));
                }
            }
            listeners.iter().try_for_each(|listener| fcntl_setfd(listener, FdFlags::CLOEXEC))?;
            Ok((answer, listeners))
        };
        self.0.async_io(Interest::READABLE, receive).await
    }
}

impl InnerEnd {
    /// `number` is the argument that [`OuterEnd::to`] appended.
    #[allow(unsafe_code)]
    pub fn inherited(number: RawFd) -> io::Result<Self> {
        std::fs::metadata(format!("/dev/fd/{number}"))?;
        // SAFETY: The descriptor is open. It was inherited for this purpose, so nothing else in this process owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(number) }.into()))
    }

    pub fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut message = Vec::new();
        self.0.read_to_end(&mut message).map(|_| message)
    }

    /// This also closes the channel, so that the fenced program can't use it.
    pub fn answer(self, answer: &[u8], listeners: Vec<TcpListener>) -> io::Result<()> {
        let (descriptors, mut space) =
            (Vec::from_iter(listeners.iter().map(AsFd::as_fd)), [MaybeUninit::uninit(); CONTROL_BYTES]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(&descriptors)) {
            return Err(io::Error::other("too many ports are open"));
        }
        Ok(sendmsg(&self.0, &[IoSlice::new(answer)], &mut control, SendFlags::empty()).map(drop)?)
    }
}
