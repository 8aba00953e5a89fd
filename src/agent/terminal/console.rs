//! Passes bytes between the user's terminal and the program's, unchanged, and keeps a copy of the screen.
//!
//! Each direction has a thread of its own, which sends before it looks. So nothing else that we do delays a key.

use std::fs::File;
use std::io::{self, Read, Write, stdin, stdout};
use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::{sleep, timeout};

use super::Desk;
use super::input::Input;
use crate::model::event::Obstacle;
use crate::platform::Signal;
use crate::platform::pty::{Pty, is_readable, unbuffered};

/// A key may take this long to show on the screen, and more keys are likely to follow it.
pub const TYPING: Duration = Duration::from_secs(1);
/// The wait between a change and a look at the screen, in which a frame is usually drawn whole.
pub const SETTLE: Duration = Duration::from_millis(60);
/// The most reads in one go, since a process that the program left behind may write for ever.
const MOST_READS: usize = 64;
/// Turns off the extended keys, the reports of the mouse, the focus and pastes, and colours. It also shows the cursor.
const PLAIN_MODES: &str =
    "\x1b[<u\x1b[>4m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[m\x1b[?25h";
const MAIN_SCREEN: &str = "\x1b[?1049l";

#[derive(Clone, Default)]
pub struct Console(Arc<Shared>);

#[derive(Default)]
struct Shared {
    pty: OnceLock<Pty>,
    screen: Mutex<vt100::Parser>,
    /// The user's terminal, and a buffer for what is written to it.
    output: Mutex<Option<(File, Vec<u8>)>>,
    keyboard: Arc<tokio::sync::Mutex<()>>,
    last_key: Mutex<Option<Instant>>,
    changes: watch::Sender<()>,
    presence: watch::Sender<bool>,
    is_closed: AtomicBool,
}

/// While this exists, the user's keys wait.
pub struct Keyboard {
    console: Console,
    _turn: OwnedMutexGuard<()>,
}

impl Keyboard {
    pub fn press(&self, keys: impl AsRef<[u8]>) {
        self.console.type_in(keys.as_ref());
    }
}

impl Console {
    /// Starts the program, and connects the user's terminal to it.
    pub fn open(&self, command: &Command, own_program: &Path) -> io::Result<&Pty> {
        let (keys, output) = (unbuffered(stdin())?, unbuffered(stdout())?);
        let pty = Pty::spawn(command, own_program)?;
        let pty = self.0.pty.get_or_init(|| pty);
        pty.take_terminal();
        self.resize();
        *self.0.output.lock() = Some((output, vec![0; 64 << 10]));
        let (for_keys, for_output) = (self.clone(), self.clone());
        std::thread::spawn(move || for_keys.pass_keys(keys));
        std::thread::spawn(move || {
            while for_output.pty().is_some_and(|pty| is_readable(&pty.master, true)) && for_output.pass_output() {}
        });
        Ok(pty)
    }

    /// Shows the program's last output, and leaves the terminal as it was found.
    pub fn close(&self) {
        self.0.is_closed.store(true, Ordering::Relaxed);
        self.pass_output();
        *self.0.output.lock() = None;
        self.pty().into_iter().for_each(Pty::give_back_terminal);
    }

    /// Makes the terminal fit for a shell again, after a program that was ended before it could do that itself.
    pub fn reset_modes(&self) {
        // Each of the two screens has its own mode for keys.
        let leaving = self.read(|screen| screen.alternate_screen()).then(|| [PLAIN_MODES, MAIN_SCREEN].concat());
        let modes = leaving.unwrap_or_default() + PLAIN_MODES;
        let _ = unbuffered(stdout()).and_then(|mut terminal| terminal.write_all(modes.as_bytes()));
    }

    /// Suspends this process, because the program is. Returns after `fg`.
    pub fn suspend(&self) {
        self.pass_output();
        self.pty().into_iter().for_each(Pty::suspend);
        self.resize();
    }

    pub fn resize(&self) {
        // The lock comes first, so that the program's new picture is drawn on a screen of the new size.
        let mut screen = self.0.screen.lock();
        if let Some(Ok((rows, columns))) = self.pty().map(Pty::copy_size)
            && let Some((rows, columns)) = NonZeroU16::new(rows).zip(NonZeroU16::new(columns))
        {
            screen.set_size(rows, columns);
        }
    }

    pub fn pty(&self) -> Option<&Pty> {
        self.0.pty.get()
    }

    pub fn read<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.0.screen.lock().screen())
    }

    /// Changes at each output and each key.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// Is set at each sign of whether a person is at the terminal, such as a key or a loss of the focus.
    pub fn presence(&self) -> &watch::Sender<bool> {
        &self.0.presence
    }

    pub fn since_key(&self) -> Duration {
        self.0.last_key.lock().map_or(Duration::MAX, |time| time.elapsed())
    }

    pub async fn keyboard(&self) -> Keyboard {
        Keyboard { _turn: self.0.keyboard.clone().lock_owned().await, console: self.clone() }
    }

    /// Tells `desk` what `look` finds on the screen, after each change. It never returns.
    pub async fn watch(&self, desk: &Desk, look: impl Fn(&vt100::Screen) -> Option<Obstacle>) {
        let mut changes = self.changes();
        loop {
            changes.mark_unchanged();
            let typing = TYPING.checked_sub(self.since_key());
            desk.set_obstacle(self.read(&look).or(typing.map(|_| Obstacle::Draft)));
            let _ = timeout(typing.unwrap_or(Duration::MAX), changes.changed()).await;
            sleep(SETTLE).await;
        }
    }

    /// Makes each watcher look again.
    pub(super) fn touch(&self) {
        self.0.changes.send_replace(());
    }

    fn pass_keys(&self, mut keys: File) {
        let mut buffer = [0; 4 << 10];
        // What is typed after the program's exit is for the shell, so it must stay unread.
        while is_readable(&keys, true) && !self.0.is_closed.load(Ordering::Relaxed) {
            let length = match keys.read(&mut buffer) {
                Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => {
                    continue;
                }
                Ok(length @ 1..) => length,
                _ => return self.pty().into_iter().for_each(|pty| pty.signal(Signal::SIGHUP)),
            };
            let _turn = self.0.keyboard.blocking_lock();
            self.type_in(&buffer[..length]);
            let input = Input::of(&buffer[..length]);
            if input.has_keys {
                *self.0.last_key.lock() = Some(Instant::now());
                self.touch();
            }
            input.is_present.into_iter().for_each(|is_present| _ = self.0.presence.send_replace(is_present));
        }
    }

    fn type_in(&self, keys: &[u8]) {
        let _ = self.pty().map(|pty| (&pty.master).write_all(keys));
    }

    /// Passes on what the program has written so far. Returns false if it can write no more.
    fn pass_output(&self) -> bool {
        let mut output = self.0.output.lock();
        let (Some(pty), Some((terminal, buffer))) = (self.pty(), &mut *output) else { return false };
        for _ in (0..MOST_READS).take_while(|_| is_readable(&pty.master, false)) {
            let Ok(length @ 1..) = (&pty.master).read(buffer) else { return false };
            // If the user's terminal has closed, the output is still read, so that the program can finish.
            let _ = terminal.write_all(&buffer[..length]);
            let mut screen = self.0.screen.lock();
            // A fault in the copy of the screen must not end the output.
            if catch_unwind(AssertUnwindSafe(|| screen.process(&buffer[..length]))).is_err() {
                let (rows, columns) = screen.screen().size();
                *screen = vt100::Parser::new(rows, columns, 0);
            }
            self.touch();
        }
        true
    }
}
